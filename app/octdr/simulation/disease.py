"""Diseases, each as an edit of a healthy section."""

from collections.abc import Callable
from enum import StrEnum

import numpy as np
from numpy.random import Generator

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.simulation.eye import Section
from octdr.simulation.randomness import bell, dome, log_uniform, ripple


class Condition(StrEnum):
    HEALTHY = "healthy"
    EARLY_DR = "early_dr"
    OEDEMA = "oedema"
    DRUSEN = "drusen"
    NEOVASCULAR = "neovascular"
    DETACHMENT = "detachment"
    HOLE = "hole"
    MEMBRANE = "membrane"


Edit = Callable[[Section, Generator], None]


def afflict(section: Section, condition: Condition, rng: Generator) -> None:
    if condition is Condition.HEALTHY:
        return
    DISEASES[condition](section, rng)
    if rng.random() < 0.2:
        _wrinkle_surface(section, rng)


def small_drusen(section: Section, rng: Generator) -> None:
    """The first sign of macular degeneration: a few low bumps under an intact retina."""
    for _ in range(rng.integers(1, 7)):
        radius = log_uniform(rng, 35, 220)
        shape = dome(section.x_um, rng.normal(0, 1000), radius, rng.uniform(0.8, 2))
        height = 10 + min(radius, 130) * log_uniform(rng, 0.04, 0.3)
        section.elevation_um = np.maximum(section.elevation_um, height * shape)
    section.elevation_brightness = rng.uniform(0.5, 0.95)
    outer_um = section.thickness_um[Layer.OPL : Layer.RPE].sum(axis=0) + 1
    absorbed = np.minimum(rng.uniform(0.7, 1) * section.elevation_um / outer_um, 0.6)
    section.thickness_um[Layer.OPL : Layer.RPE] *= 1 - absorbed
    _fade_photoreceptors(section, np.tanh(section.elevation_um / 40), rng)


def small_cysts(section: Section, rng: Generator) -> None:
    """A cluster of them in the middle layers, with hardly any swelling."""
    cluster = rng.normal(0, 1000)
    for _ in range(rng.integers(1, 7)):
        layer = Layer(
            rng.choice([Layer.GCL, Layer.INL, Layer.OPL, Layer.ONL], p=[0.1, 0.45, 0.25, 0.2])
        )
        centre, radius = rng.normal(cluster, 250), log_uniform(rng, 22, 100)
        room_um = 0.35 * radius * bell(section.x_um, centre, 2.5 * radius)
        inner = section.thickness_um[: Layer.ELM]
        inner *= 1 - np.minimum(rng.uniform(0.5, 1) * room_um / (inner.sum(axis=0) + 1), 0.5)
        section.thickness_um[layer] += room_um
        section.cysts.append((layer, centre, radius))


def _early_dr(section: Section, rng: Generator) -> None:
    section.thickness_um[Layer.GCL : Layer.INL] *= rng.uniform(0.75, 1)
    _disorganise(section, bell(section.x_um, rng.normal(0, 1000), rng.uniform(400, 2500)), rng)
    for _ in range(rng.integers(2, 14)):
        section.foci.append((rng.normal(0, 1400), log_uniform(rng, 8, 24)))
    for _ in range(rng.integers(0, 4)):
        layer = Layer.INL if rng.random() < 0.6 else Layer.ONL
        centre, radius = rng.normal(0, 900), rng.uniform(20, 70)
        section.thickness_um[layer] += 0.4 * radius * bell(section.x_um, centre, 3 * radius)
        section.cysts.append((layer, centre, radius))


def _oedema(section: Section, rng: Generator) -> None:
    x = section.x_um
    for spread in (250, 1200, 1500)[: rng.integers(1, 4)]:
        centre, width = rng.normal(0, spread), log_uniform(rng, 350, 1900)
        height = min(log_uniform(rng, 50, 620), 0.5 * width) * (1 if spread < 500 else 0.5)
        shape = bell(x, centre, width, rng.uniform(1.4, 2.6))
        _swell(section, height * shape, rng)
        _disorganise(section, shape, rng)
        for _ in range(rng.integers(0, 4)):
            cluster = rng.normal(centre, width)
            for _ in range(rng.integers(1, 9)):
                section.foci.append((rng.normal(cluster, 170), log_uniform(rng, 8, 45)))
    if rng.random() < 0.15:  # A plaque of exudate.
        plaque = rng.normal(0, 900)
        section.foci.extend((rng.normal(plaque, 130), rng.uniform(30, 75)) for _ in range(9))
    if rng.random() < 0.35:
        radius = log_uniform(rng, 130, 520)
        section.thickness_um[Layer.ONL] += 0.35 * radius * bell(x, 0, 1.6 * radius)
        section.cysts.append((Layer.ONL, rng.normal(0, 60), radius))
    if rng.random() < 0.22:
        section.subretinal_um += rng.uniform(30, 170) * dome(x, 0, rng.uniform(250, 900), 1.4)
    if rng.random() < 0.5:
        _fade_photoreceptors(section, bell(x, rng.normal(0, 400), rng.uniform(150, 1200), 4), rng)


def _drusen(section: Section, rng: Generator) -> None:
    if rng.random() < 0.35:
        _pseudodrusen(section, rng)
    for _ in range(rng.integers(1, 10)):
        radius = log_uniform(rng, 45, 420)
        shape = dome(section.x_um, rng.normal(0, 1000), radius, rng.uniform(0.8, 2))
        height = min(radius * rng.uniform(0.2, 0.6), 170)
        section.elevation_um = np.maximum(section.elevation_um, height * shape)
    section.elevation_brightness = rng.uniform(0.4, 0.75)
    _drape_over(section, section.elevation_um, rng)
    if rng.random() < 0.25:
        _atrophy(section, rng)


def _pseudodrusen(section: Section, rng: Generator) -> None:
    """Small bright cones above the pigment epithelium, which break through the ellipsoid zone."""
    for _ in range(rng.integers(3, 16)):
        cone = dome(section.x_um, rng.uniform(-2800, 2800), log_uniform(rng, 35, 130), 1.5)
        section.subretinal_um = np.maximum(section.subretinal_um, rng.uniform(15, 55) * cone)
    section.subretinal_brightness = rng.uniform(0.65, 0.95)
    _drape_over(section, 2 * section.subretinal_um, rng)


def _neovascular(section: Section, rng: Generator) -> None:
    x, centre, radius = section.x_um, rng.normal(0, 500), rng.uniform(400, 1700)
    lumps = np.maximum(1 + rng.uniform(0, 0.35) * ripple(rng, x, 300), 0.1)
    shape = dome(x, centre, radius, rng.uniform(0.7, 1.8))
    section.elevation_um += min(log_uniform(rng, 50, 650), 0.7 * radius) * shape * lumps
    section.elevation_brightness = rng.uniform(0.1, 0.9)
    if rng.random() < 0.75:
        pool = dome(x, rng.normal(centre, radius / 2), radius * rng.uniform(0.5, 1.4), 1.4)
        section.subretinal_um += np.maximum(
            rng.uniform(40, 220) * pool - rng.uniform(0, 0.6) * section.elevation_um, 0
        )
        section.subretinal_brightness = rng.choice([rng.uniform(0, 0.22), rng.uniform(0.5, 0.95)])
    if rng.random() < 0.2:
        _atrophy(section, rng)
    if rng.random() < 0.4:
        _swell(section, rng.uniform(30, 180) * bell(x, centre, 0.7 * radius), rng)
    section.foci.extend((rng.normal(centre, radius), 12) for _ in range(rng.integers(0, 6)))
    _drape_over(section, section.elevation_um + section.subretinal_um, rng)
    _fade_photoreceptors(section, bell(x, centre, radius, 4), rng)


def _detachment(section: Section, rng: Generator) -> None:
    radius = rng.uniform(450, 3200)
    shape = dome(section.x_um, rng.normal(0, 350), radius, rng.uniform(1, 1.8))
    section.subretinal_um += radius * rng.uniform(0.07, 0.27) * shape
    section.subretinal_brightness = rng.uniform(0, 0.18)
    shaggy = np.maximum(1 + 0.4 * ripple(rng, section.x_um, 60), 0)
    section.thickness_um[Layer.OPR] += rng.uniform(5, 40) * np.sqrt(shape) * shaggy
    _fade_photoreceptors(section, 0.6 * np.sqrt(shape), rng)
    if rng.random() < 0.3:
        blister = dome(section.x_um, rng.normal(0, 700), rng.uniform(120, 400), 0.7)
        section.elevation_um += rng.uniform(40, 150) * blister
        section.elevation_brightness = rng.uniform(0.05, 0.3)


def _hole(section: Section, rng: Generator) -> None:
    x, radius = section.x_um, rng.uniform(80, 480)
    rim = bell(x, 0, radius + rng.uniform(350, 800), 3)
    _swell(section, rng.uniform(90, 260) * rim, rng)
    section.subretinal_um += rng.uniform(0, 200) * dome(x, 0, radius + rng.uniform(100, 450), 1.3)
    left = np.clip((np.abs(x) - radius) / rng.uniform(60, 260), 0, 1)
    remaining = np.sqrt(1 - (1 - left) ** 2)
    section.subretinal_um = section.subretinal_um * np.minimum(left * 12, 1)
    section.thickness_um[: Layer.RPE] *= remaining
    section.transmission += 0.15 * (1 - remaining)


def _membrane(section: Section, rng: Generator) -> None:
    """A sheet that pulls the pit flat, and spans the folds that it raises."""
    x, thickness = section.x_um, section.thickness_um
    centre, inner = bell(x, 0, rng.uniform(600, 1500)), thickness[Layer.GCL : Layer.ONL]
    inner += rng.uniform(0.3, 1) * centre * (inner.max(axis=1, keepdims=True) - inner)
    pull_um = log_uniform(rng, 20, 260)
    inner += np.outer([0.12, 0.14, 0.22, 0.08], pull_um * bell(x, 0, rng.uniform(900, 2200)))
    thickness[Layer.ONL] += rng.uniform(0.3, 0.8) * pull_um * bell(x, 0, rng.uniform(300, 900))
    _disorganise(section, centre, rng)
    _wrinkle(section, bell(x, rng.normal(0, 600), rng.uniform(1200, 3500), 4), (0, 45), rng)


def early_membrane(section: Section, rng: Generator) -> None:
    """A sheet beside the pit, which wrinkles the surface and leaves the pit its shape."""
    x, centre = section.x_um, rng.choice([-1, 1]) * rng.uniform(700, 2000)
    extent = bell(x, centre, log_uniform(rng, 700, 2500), 4) * (1 - bell(x, 0, 350, 4))
    section.thickness_um[Layer.GCL : Layer.ELM] *= 1 + rng.uniform(0, 0.25) * extent
    _wrinkle(section, extent, (10, 30), rng)


def _wrinkle(section: Section, extent: Floats, gaps_um: tuple[int, int], rng: Generator) -> None:
    """Lay a membrane over the folds that it raises."""
    folds = ripple(rng, section.x_um, rng.uniform(70, 260)) + rng.uniform(-0.6, 0.6)
    section.membrane_gap_um = rng.uniform(*gaps_um) * extent * folds.clip(0, 1.5)
    section.thickness_um[Layer.NFL] += extent * rng.uniform(3, 12) + 0.5 * (
        extent * section.membrane_gap_um.max() - section.membrane_gap_um
    )
    section.membrane = rng.uniform(0.75, 1.1) * extent


def _swell(section: Section, swelling_um: Floats, rng: Generator) -> None:
    """Thicken the nuclear layers, and fill them with cysts or leave them spongy."""
    x, thickness = section.x_um, section.thickness_um
    inner = rng.uniform(0.05, 0.5) * (1 - rng.uniform(0, 1) * bell(x, 0, 250))
    thickness[Layer.INL] += inner * swelling_um
    thickness[Layer.ONL] += (0.88 - inner) * swelling_um
    thickness[[Layer.GCL, Layer.IPL, Layer.OPL]] += 0.04 * swelling_um
    section.brightness[Layer.ONL] += rng.uniform(-0.08, 0.12) * np.minimum(swelling_um / 80, 1)
    section.brightness[Layer.ELM :] -= rng.uniform(0, 0.0006) * swelling_um
    for layer, extra in ((Layer.INL, inner * swelling_um), (Layer.ONL, (1 - inner) * swelling_um)):
        density, position = rng.choice([0, 0.5, 0.95], p=[0.2, 0.3, 0.5]), x[0]
        while position < x[-1]:
            room = float(np.interp(position, x, extra))
            radius = (14 + 0.4 * room) * log_uniform(rng, 0.5, 1.7)
            if room > 15 and rng.random() < density:
                section.cysts.append((layer, position + radius, radius))
            position += 2 * radius + rng.uniform(8, 35)


def _disorganise(section: Section, extent: Floats, rng: Generator) -> None:
    """Blur the inner layers into each other and make their borders wander."""
    inner = section.brightness[Layer.GCL : Layer.ONL]
    inner += rng.uniform(0, 0.7) * extent * (inner.mean(axis=0) - inner)
    for layer in (Layer.IPL, Layer.INL, Layer.OPL):
        pair = section.thickness_um[layer : layer + 2]
        wander = np.tanh(rng.uniform(0, 0.5) * extent * ripple(rng, section.x_um, 170))
        pair += np.outer([1, -1], 0.8 * wander * pair.min(axis=0))


def _fade_photoreceptors(section: Section, extent: Floats, rng: Generator) -> None:
    patchy = np.clip(rng.uniform(0.4, 1) + 0.3 * ripple(rng, section.x_um, 120), 0, 1)
    bands = section.brightness[Layer.ELM : Layer.RPE]
    bands += extent * patchy * (rng.uniform(0.35, 0.55) - bands)


def _drape_over(section: Section, mound_um: Floats, rng: Generator) -> None:
    """The outer layers thin over a mound, so the surface rises less than the mound does."""
    squeeze = np.tanh(mound_um / 70)
    section.thickness_um[Layer.ONL : Layer.RPE] *= 1 - rng.uniform(0.3, 0.7) * squeeze
    _fade_photoreceptors(section, 0.7 * squeeze, rng)


def _atrophy(section: Section, rng: Generator) -> None:
    patch = bell(section.x_um, rng.normal(0, 700), rng.uniform(250, 1200), 6)
    section.thickness_um[Layer.ONL : Layer.RPE] *= 1 - 0.9 * patch
    section.thickness_um[Layer.RPE] *= 1 - 0.55 * patch
    section.elevation_um = section.elevation_um * (1 - patch)
    streaks = 1 + 0.4 * ripple(rng, section.x_um, 50)
    section.transmission += rng.uniform(0.15, 0.4) * patch * streaks


def _wrinkle_surface(section: Section, rng: Generator) -> None:
    extent = bell(section.x_um, rng.normal(0, 1200), rng.uniform(700, 2500), 4)
    folds = np.abs(ripple(rng, section.x_um, rng.uniform(70, 200)))
    section.thickness_um[Layer.NFL] += extent * (4 + rng.uniform(0, 20) * folds)
    section.thickness_um[Layer.GCL : Layer.ELM] += np.outer(
        [0.15, 0.15, 0.2, 0.1, 0.4], rng.uniform(0, 130) * extent * bell(section.x_um, 0, 900)
    )
    section.membrane = rng.uniform(0.7, 1.05) * extent


DISEASES: dict[Condition, Edit] = {
    Condition.EARLY_DR: _early_dr,
    Condition.OEDEMA: _oedema,
    Condition.DRUSEN: _drusen,
    Condition.NEOVASCULAR: _neovascular,
    Condition.DETACHMENT: _detachment,
    Condition.HOLE: _hole,
    Condition.MEMBRANE: _membrane,
}
