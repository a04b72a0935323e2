"""Draws a section as a noise-free map of reflectivity."""

import cv2
import numpy as np
from numpy.random import Generator

from octdr.anatomy import Boundary, Layer, Lesion
from octdr.arrays import Floats, Mask, Pixels
from octdr.simulation.eye import BRIGHTNESS, Section
from octdr.simulation.randomness import bell, dome, log_uniform, ripple, texture

VISIBLE_LESION_UM = 8
FLUID_BRIGHTNESS = 0.3
"""Anything brighter under the retina is tissue, not fluid."""
SPACES = [Layer.IZ, len(Layer)]
"""Where the spaces under the photoreceptors and under the RPE go among the layers."""


def boundary_depths_um(section: Section) -> Floats:
    """(13, columns), from the same origin as the section's BM."""
    thickness = section.thickness_um.copy()
    thickness[Layer.OPR] += section.subretinal_um
    thickness[Layer.RPE] += section.elevation_um
    heights = np.cumsum(thickness[::-1], axis=0)[::-1]
    return np.vstack([section.bm_um - heights, section.bm_um])


class Canvas:
    """The reflectivity and the lesion map of one section, with `rows` as its boundaries."""

    def __init__(
        self, section: Section, rows: Floats, height: int, axial_um: float, rng: Generator
    ) -> None:
        self._section, self._rows, self._rng = section, rows.astype(np.float32), rng
        self._axial_um, self._lateral_um = axial_um, float(section.x_um[1] - section.x_um[0])
        self._shape = (height, rows.shape[1])
        self._y = np.arange(height, dtype=np.float32)[:, None]
        self.lesions: Pixels = np.zeros(self._shape, np.uint8)
        fluid_top = self._rows[Boundary.OPR_IZ] - section.subretinal_um / axial_um
        mound_top = self._rows[Boundary.BM] - section.elevation_um / axial_um
        self.edges = np.insert(self._rows, SPACES, [fluid_top, mound_top], axis=0)
        """The boundaries, and the top of each of the two spaces among them."""
        self.reflectivity = self._layers(fluid_top, mound_top)

    def draw(self) -> Floats:
        self._choroid()
        self._disc()
        self._cysts()
        self._foci()
        self._vessels()
        self._wide_vessels()
        self._vitreous()
        return self.reflectivity

    def draw_over(self, tissue: Floats) -> Floats:
        """Add only the disease, to healthy `tissue` whose layers lie at `edges`."""
        change = np.insert(self._section.brightness - BRIGHTNESS[:, None], SPACES, 0, axis=0)
        tissue = tissue + 0.7 * _bands(self.edges, change, len(tissue))
        spaces = cv2.GaussianBlur((self.lesions > 0).astype(np.float32), (0, 0), 0.8)
        self.reflectivity = tissue + spaces * (self.reflectivity - tissue)
        self._cysts()
        self._foci()
        sheet = self._membrane()
        return np.asarray(self.reflectivity + sheet * np.maximum(1 - self.reflectivity, 0))

    def _layers(self, fluid_top: Floats, mound_top: Floats) -> Floats:
        section, rows = self._section, self._rows
        brightness = section.brightness.copy()
        brightness[Layer.IZ] -= 0.3 * np.tanh(section.subretinal_um / 30) * self._rng.random()
        spaces = [[section.subretinal_brightness], [section.elevation_brightness]]
        image = _bands(self.edges, np.insert(brightness, SPACES, spaces, axis=0), self._shape[0])

        is_fluid = section.subretinal_brightness < FLUID_BRIGHTNESS
        under_retina = Lesion.SUBRETINAL_FLUID if is_fluid else Lesion.DEPOSIT
        fluid = self._between(fluid_top, rows[Boundary.OPR_IZ])
        mound = self._between(mound_top, rows[Boundary.BM])
        self.lesions[fluid & (section.subretinal_um > VISIBLE_LESION_UM)] = 1 + under_retina
        self.lesions[mound & (section.elevation_um > VISIBLE_LESION_UM)] = 1 + Lesion.DEPOSIT
        if fluid.any():
            image[fluid] *= 1 + 0.2 * self._texture(25, 70)[fluid]
        if mound.any():
            fading = np.exp(
                -np.abs(self._y - mound_top) * self._axial_um / log_uniform(self._rng, 70, 600)
            )
            image[mound] *= (fading * (1 + 0.15 * self._texture(18, 90)))[mound]
            visible = self._rng.uniform(0, 0.35) * np.tanh(section.elevation_um / 25)
            visible *= np.exp(-section.elevation_um / 250)
            image += visible * self._line(rows[Boundary.BM] - 1, 5)
        # The pale gap that tells IZ from RPE on a sharp scan.
        image -= self._rng.uniform(0, 0.22) * self._line(rows[Boundary.IZ_RPE], 4) * image
        image *= 1 + self._rng.uniform(0.01, 0.07) * self._texture(10, 28)
        return image

    def _choroid(self) -> None:
        rng, section = self._rng, self._section
        depth = (self._y - self._rows[Boundary.BM]) * self._axial_um
        thickness = rng.uniform(90, 400) * (1 + 0.15 * ripple(rng, section.x_um, 1200))
        share = np.maximum(depth, 0) / (section.choroid * thickness).astype(np.float32)
        large = self._texture(rng.uniform(30, 70), rng.uniform(60, 150))
        lumens = np.clip(2 * large + 0.3, 0, 1) * np.clip(3 * share - 0.4, 0, 1)
        lumens *= np.clip(6 * (1 - share), 0, 1)
        stroma = 1 + rng.uniform(0.04, 0.16) * self._texture(14, 35) * (share < 1)
        overhead_um = section.elevation_um + section.subretinal_brightness * section.subretinal_um
        light = rng.uniform(0.42, 0.8) + section.transmission
        light *= np.exp(-overhead_um / log_uniform(rng, 150, 900))
        fading = _fading(depth, log_uniform(rng, 130, 500), rng.uniform(0.9, 1.7))
        choroid = light.astype(np.float32) * fading * stroma
        choroid *= 1 - rng.uniform(0.1, 0.55) * lumens
        choroid *= 1 - rng.uniform(0, 0.3) * self._line(self._rows[Boundary.BM] + 2, 9)
        if section.sclera:  # Under a thin choroid it is as bright as an RPE.
            sclera = section.sclera * _fading(depth, rng.uniform(250, 600), 2)
            choroid += np.clip(5 * (share - 0.9), 0, 1) * (sclera - choroid)
        self.reflectivity += choroid * np.clip(depth / self._axial_um + 0.5, 0, 1)

    def _disc(self) -> None:
        inside = self._section.disc > 0
        if not inside.any():
            return
        depth = (self._y - self._rows[Boundary.ILM]) * self._axial_um
        nerve = _fading(depth, self._rng.uniform(250, 750), 1.5)
        nerve *= self._rng.uniform(0.6, 0.95) + 0.08 * self._texture(120, 50)
        streaks = np.clip(ripple(self._rng, self._section.x_um, 130), 0, 1)
        nerve *= 1 - streaks * np.clip(depth / 200, 0, 0.9)
        blend = np.minimum(self._section.disc * 12, 1).astype(np.float32)
        self.reflectivity += blend * (nerve * (depth > 0) - self.reflectivity)

    def _cysts(self) -> None:
        if not self._section.cysts:
            return
        rng, mask = self._rng, np.zeros(self._shape, bool)
        for layer, centre, radius in self._section.cysts:
            top, bottom = self._rows[layer], self._rows[layer + 1]
            outline = dome(self._section.x_um, centre, radius, rng.uniform(0.25, 0.55))
            half = np.minimum((bottom - top) / 2, 2.2 * radius / self._axial_um)
            half *= rng.uniform(0.55, 0.97)
            middle = top + half + (bottom - top - 2 * half) * rng.uniform(0.05, 0.6)
            span = (outline > 0) & (half > 1) & (self._section.disc == 0)
            mask[:, span] |= np.abs(self._y - middle[span]) < (half * outline)[span]
        soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.9)
        soft = np.clip((soft * (1 + 0.2 * self._texture(25, 40)) - 0.2) / 0.6, 0, 1)
        content = rng.uniform(0, 0.14) + rng.exponential(0.04) * np.abs(self._texture(400, 300))
        walls = cv2.GaussianBlur(soft, (0, 0), 3)
        self.reflectivity += rng.uniform(0, 0.45) * walls * (self.reflectivity < 0.55)
        self.reflectivity += soft * (content - self.reflectivity)
        self.lesions[soft > 0.5] = 1 + Lesion.CYST
        overhead = np.tanh(soft.sum(axis=0) / 20)
        streaks = np.clip(ripple(rng, self._section.x_um, 45), 0, 1) * overhead
        self._shade(self._rows[Boundary.ONL_ELM], rng.uniform(0, 0.45) * streaks)

    def _foci(self) -> None:
        rng, x = self._rng, self._section.x_um
        for centre, radius in self._section.foci:
            span = np.flatnonzero(np.abs(x - centre) < 3 * radius)
            if not span.size or self._section.disc[span].any():
                continue
            top, bottom = self._rows[[Boundary.IPL_INL, Boundary.ONL_ELM], span[len(span) // 2]]
            row = top + (bottom - top) * rng.uniform(-0.15, 0.95)
            across = bell(x[span], centre, max(1.25 * radius, self._lateral_um), 3)
            spot = across * bell(self._y, row, radius * rng.uniform(0.55, 1) / self._axial_um, 3)
            patch = self.reflectivity[:, span]
            self.reflectivity[:, span] = patch + spot * (rng.uniform(0.72, 1.15) - patch)
            self.lesions[:, span] = np.where(spot > 0.45, 1 + Lesion.FOCUS, self.lesions[:, span])
            if radius > 20:
                self._shade(
                    row + radius / self._axial_um, rng.uniform(0.1, 0.6) * bell(x, centre, radius)
                )

    def _vessels(self) -> None:
        rng, x = self._rng, self._section.x_um
        for column in rng.integers(0, len(x), rng.poisson(np.ptp(x) / 1400)):
            top, bottom = self._rows[[Boundary.ILM, Boundary.IPL_INL], column]
            if abs(x[column]) < 500 or (bottom - top) * self._axial_um < 45:
                continue
            radius = log_uniform(rng, 10, 18 + abs(x[column]) / 90)
            across = bell(x, x[column], radius, 3)
            span, row = across > 0.02, top + (bottom - top) * rng.uniform(0.3, 0.55)
            spot = across[span] * bell(self._y, row, 0.6 * radius / self._axial_um, 3)
            self.reflectivity[:, span] += spot * (0.85 - self.reflectivity[:, span])
            self._shade(row + radius / self._axial_um, min(radius / 50, 0.7) * across)

    def _wide_vessels(self) -> None:
        """Their walls pass for foci, and their lumens for cysts."""
        rng, x = self._rng, self._section.x_um
        for centre, radius in self._section.vessels:
            span = np.flatnonzero(np.abs(x - centre) < 1.5 * radius)
            if not span.size:
                continue
            row = self._rows[Boundary.ILM, span].mean()
            row += rng.uniform(0.9, 1.5) * radius / self._axial_um
            down = (self._y - row) * self._axial_um / radius
            distance = np.hypot(down, (x[span] - centre) / radius / rng.uniform(1, 1.3))
            lumen, wall = rng.uniform(0.15, 0.7), rng.uniform(0.7, 1)
            patch = self.reflectivity[:, span]
            vessel = lumen + (wall - lumen) * np.minimum(down**2 * 2, 1)
            self.reflectivity[:, span] = patch + bell(distance, 0, 1, 6) * (vessel - patch)
            shadow = rng.uniform(0.3, 0.85) * bell(x, centre, radius, 4)
            self._shade(row + radius / self._axial_um, shadow)

    def _vitreous(self) -> None:
        rng, x, ilm = self._rng, self._section.x_um, self._rows[Boundary.ILM]
        reflex = rng.uniform(0, 1) * bell(x, 0, 60) + rng.uniform(0.4, 0.85)
        skin = np.minimum(np.maximum(reflex, self._section.membrane), 1.1).astype(np.float32)
        lit = skin * self._line(ilm + 3 / self._axial_um, 4.5)
        if self._section.membrane_gap_um.any():
            lit = np.maximum(0.8 * lit, self._membrane())
        self.reflectivity = np.maximum(self.reflectivity, lit)
        above = self._y < ilm - 1
        if rng.random() < 0.35:
            lift = rng.uniform(10, 300) * (0.6 + 0.6 * ripple(rng, x, 1800))
            sigma = 350 / self._lateral_um
            sheet = cv2.GaussianBlur(ilm[None], (int(2 * sigma) * 2 + 1, 1), sigma)[0]
            sheet = np.minimum(sheet - lift / self._axial_um, ilm)
            strength = log_uniform(rng, 0.15, 0.7) * np.clip(0.8 + 0.4 * ripple(rng, x, 500), 0, 1)
            self.reflectivity += above * strength * self._line(sheet, rng.uniform(4, 10))
            self.reflectivity += rng.uniform(0, 0.13) * (self._y < sheet)
        if rng.random() < 0.3:
            floaters = self._texture(log_uniform(rng, 12, 90), log_uniform(rng, 25, 300))
            self.reflectivity += above * np.clip(floaters - rng.uniform(1, 2.6), 0, 1) * 0.35

    def _membrane(self) -> Floats:
        lifted = self._rows[Boundary.ILM] - self._section.membrane_gap_um / self._axial_um
        return np.asarray(self._section.membrane * self._line(lifted, 6))

    def _shade(self, below: Floats, strength: Floats) -> None:
        span = strength > 0.01
        under = self._y > np.broadcast_to(below, span.shape)[span]
        self.reflectivity[:, span] *= 1 - under * strength[span]

    def _between(self, top: Floats, bottom: Floats) -> Mask:
        return (self._y > top) & (self._y < bottom)

    def _line(self, rows: Floats, half_width_um: float) -> Floats:
        distance = (self._y - rows.astype(np.float32)) * (self._axial_um / half_width_um)
        return np.asarray(np.maximum(1 - 0.3 * distance * distance, 0) ** 2)

    def _texture(self, axial_um: float, lateral_um: float) -> Floats:
        grain = (axial_um / self._axial_um, lateral_um / self._lateral_um)
        return texture(self._rng, self._shape, grain)


def _fading(depth_um: Floats, reach_um: float, power: float) -> Floats:
    """The light that is left: 1 down to a depth of 0, and 1/e at `reach_um`."""
    return np.asarray(np.exp(-((np.maximum(depth_um, 0) / reach_um) ** power)))


def _bands(edges: Floats, brightness: Floats, height: int) -> Floats:
    """Fill the bands between edges, sharing each edge pixel by area so that edges are exact."""
    steps = np.diff(brightness, axis=0, prepend=0, append=0)
    position = np.clip(edges + 0.5, 0, height)
    row, columns = position.astype(int), np.arange(edges.shape[1])
    changes = np.zeros((height + 2, edges.shape[1]), np.float32)
    np.add.at(changes, (row, columns), steps * (1 - (position - row)))
    np.add.at(changes, (row + 1, columns), steps * (position - row))
    return np.cumsum(changes[:height], axis=0)
