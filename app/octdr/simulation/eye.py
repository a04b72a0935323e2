"""A healthy eye, and the section that one scan line cuts through it."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.random import Generator

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.simulation.randomness import bell, ripple

RADII_UM = np.array([0, 150, 350, 600, 1000, 1500, 2500, 4000, 6500])
THICKNESS_UM = np.array(
    [
        [4, 5, 9, 14, 18, 18, 17, 15, 12],  # NFL, on the temporal side
        [0, 2, 14, 36, 52, 47, 27, 16, 11],
        [1, 3, 16, 31, 41, 41, 33, 26, 22],
        [1, 3, 16, 31, 41, 39, 31, 25, 21],
        [3, 6, 16, 26, 30, 28, 25, 23, 21],
        [107, 105, 93, 77, 66, 60, 53, 45, 39],
        [11, 11, 11, 11, 11, 11, 11, 11, 11],
        [20, 19, 17, 15, 13, 13, 12, 11, 10],
        [14, 14, 14, 14, 14, 14, 14, 14, 13],
        [23, 21, 16, 13, 11, 10, 9, 8, 7],
        [14, 14, 14, 14, 14, 14, 13, 12, 11],
        [21, 21, 21, 21, 20, 20, 20, 19, 19],
    ]
)
NASAL_NFL_EXTRA_UM = np.array([0, 0, 0, 2, 6, 14, 34, 75, 60])
BRIGHTNESS = np.array([0.84, 0.5, 0.59, 0.37, 0.55, 0.25, 0.42, 0.29, 0.94, 0.58, 0.89, 0.97])
"""On a scanner's logarithmic display, with the vitreous at 0. These, and ELM's width, follow
the mean depth profiles of real scans."""
DISC_DISTANCE_UM = 4500


@dataclass(frozen=True)
class SimulatedEye:
    """Positions are in micrometres from the fovea: x along the scan line, y across it."""

    profiles_um: Floats
    """(12, radii): each layer's thickness at `RADII_UM`."""
    brightness: Floats
    pit_stretch: float
    nasal_nfl: float
    nasal_angle: float
    """Direction of the disc: 0 is to the right of the image, as in a right eye."""
    tilt: float
    curvature: float
    choroid: float = 1
    """Scales the choroid's thickness."""
    sclera: float = 0
    """Its brightness, where it shows."""

    def thickness_um(self, x_um: Floats, y_um: float) -> Floats:
        """(12, columns): the exact healthy thickness along one scan line."""
        radius = np.hypot(x_um, y_um) / self.pit_stretch
        layers = np.array([np.interp(radius, RADII_UM, row) for row in self.profiles_um])
        toward_disc = np.cos(np.arctan2(y_um, x_um) - self.nasal_angle)
        bundle = self.nasal_nfl * np.sqrt(np.maximum(toward_disc + 0.9, 0) / 1.9)
        layers[Layer.NFL] += bundle * np.interp(radius, RADII_UM, NASAL_NFL_EXTRA_UM)
        sigma = 60 / abs(x_um[1] - x_um[0])
        return np.asarray(cv2.GaussianBlur(layers, (int(3 * sigma) * 2 + 1, 1), sigma))


def random_eye(rng: Generator, nasal_angle: float | None = None) -> SimulatedEye:
    if nasal_angle is None:
        nasal_angle = rng.choice([0, np.pi, rng.uniform(0, 2 * np.pi)], p=[0.4, 0.4, 0.2])
    size = rng.normal(1, 0.04) * rng.normal(1, 0.09, (len(Layer), 1))
    profiles = THICKNESS_UM * size * rng.normal(1, 0.04, THICKNESS_UM.shape)
    profiles[Layer.GCL : Layer.ONL, :2] += rng.exponential(2)  # Shallow pits are normal too.
    brightness = BRIGHTNESS + rng.normal(0, 0.03, len(Layer))
    brightness[: Layer.ELM] *= rng.uniform(0.75, 1.15)
    brightness[Layer.OPR] += rng.uniform(-0.05, 0.2)
    brightness[Layer.IZ] -= rng.exponential(0.05)
    return SimulatedEye(
        profiles_um=profiles,
        brightness=brightness,
        pit_stretch=rng.uniform(0.85, 1.18),
        nasal_nfl=rng.uniform(0.6, 1.35),
        nasal_angle=float(nasal_angle),
        tilt=rng.normal(0, 0.04) * rng.choice([1, 2.5], p=[0.8, 0.2]),
        curvature=rng.normal(0.8e-5, 1.2e-5),
    )


def myopic(eye: SimulatedEye, rng: Generator) -> SimulatedEye:
    """A long eye: tilted and steeply curved, with a thin periphery and a thin choroid."""
    thinning = np.interp(RADII_UM, [500, 3000], [1, rng.uniform(0.8, 1)])
    return replace(
        eye,
        profiles_um=eye.profiles_um * thinning,
        tilt=rng.normal(0, 0.13),
        curvature=rng.uniform(1e-5, 6e-5),
        choroid=rng.uniform(0.12, 0.6),
        sclera=rng.uniform(0.55, 1.1),
    )


def aged(eye: SimulatedEye, rng: Generator) -> SimulatedEye:
    """Thinner inner layers and choroid, and outer bands that run into each other."""
    profiles, brightness = eye.profiles_um.copy(), eye.brightness.copy()
    profiles[: Layer.INL] *= rng.uniform(0.75, 0.95)
    profiles[Layer.RPE] *= rng.uniform(0.95, 1.2)
    bands = brightness[Layer.EZ : Layer.RPE]
    bands += rng.uniform(0.1, 0.55) * (0.72 - bands)
    choroid, sclera = rng.uniform(0.3, 0.8), rng.uniform(0.3, 0.9)
    return replace(eye, profiles_um=profiles, brightness=brightness, choroid=choroid, sclera=sclera)


@dataclass
class Section:
    """Tissue along one scan line. Diseases edit it before it is drawn.

    Arrays hold one value a column; `thickness_um` and `brightness` have a row a layer.
    """

    x_um: Floats
    thickness_um: Floats
    brightness: Floats
    bm_um: Floats
    """Depth of Bruch's membrane, from an arbitrary origin."""
    disc: Floats
    """Above 0 inside the optic disc, and 1 at its centre."""
    subretinal_um: Floats
    """A space under the photoreceptors, counted as part of OPR."""
    elevation_um: Floats
    """A space under the pigment epithelium, counted as part of RPE."""
    membrane: Floats
    """Brightness of an epiretinal membrane."""
    transmission: Floats
    """Extra light that reaches the choroid."""
    membrane_gap_um: Floats
    """How far that membrane stands off the retina."""
    choroid: float = 1
    sclera: float = 0
    subretinal_brightness: float = 0.05
    elevation_brightness: float = 0.5
    cysts: list[tuple[Layer, float, float]] = field(default_factory=list)
    """Layer, position and half-width."""
    foci: list[tuple[float, float]] = field(default_factory=list)
    """Position and radius."""
    vessels: list[tuple[float, float]] = field(default_factory=list)
    """Position and radius of those wide enough to show a lumen."""


def cut(eye: SimulatedEye, x_um: Floats, y_um: float, rng: Generator) -> Section:
    thickness = eye.thickness_um(x_um, y_um)
    thickness *= 1 + 0.035 * np.array([ripple(rng, x_um, 350) for _ in Layer])
    henle = np.minimum(thickness[Layer.OPL], 14) * np.maximum(ripple(rng, x_um, 900), 0)
    henle *= rng.uniform(0, 1)  # The beam's angle lights Henle's fibres, which widens OPL.
    thickness[Layer.OPL] += henle
    thickness[Layer.ONL] -= np.minimum(henle, thickness[Layer.ONL] / 2)
    shimmer = 0.025 * np.array([ripple(rng, x_um, 500) for _ in Layer])
    brightness = eye.brightness[:, None] + shimmer
    brightness[Layer.NFL] -= rng.uniform(0, 0.25) * np.exp(-thickness[Layer.NFL] / 18)
    bm = eye.tilt * x_um - eye.curvature * x_um**2 + rng.uniform(0, 7) * ripple(rng, x_um, 900)
    if rng.random() < 0.12:  # A dome, a staphyloma or a slip of the eye.
        bm += rng.normal(0, 90) * bell(x_um, rng.normal(0, 1800), rng.uniform(400, 1500))
    section = Section(x_um, thickness, brightness, bm, *np.zeros((6, len(x_um))))
    section.choroid, section.sclera = eye.choroid, eye.sclera
    _add_disc(section, eye, y_um, rng)
    return section


def _add_disc(section: Section, eye: SimulatedEye, y_um: float, rng: Generator) -> None:
    x, y = DISC_DISTANCE_UM * np.cos(eye.nasal_angle), DISC_DISTANCE_UM * np.sin(eye.nasal_angle)
    radius = rng.uniform(650, 950)
    beyond_rim = np.hypot(section.x_um - x, y_um - y) - radius
    section.disc = np.maximum(-beyond_rim / radius, 0)
    taper = 1 - np.exp(-np.maximum(beyond_rim, 0) / rng.uniform(60, 220))
    section.thickness_um[Layer.GCL : Layer.RPE] *= taper
    rim = rng.uniform(90, 330)
    section.thickness_um[Layer.NFL] += rim * np.exp(-np.maximum(beyond_rim, 0) / 300)
    cup = np.sin(np.minimum(section.disc * rng.uniform(1, 2.5), 1) * np.pi / 2) ** 2
    section.bm_um = section.bm_um + cup * rng.uniform(50, 750)
