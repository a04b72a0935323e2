"""A raster of B-scans through one eye, with exact thickness everywhere."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.random import Generator

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.labelled import LabelledScan
from octdr.options import Laterality
from octdr.simulation.bscan import scan_eye
from octdr.simulation.eye import Section, SimulatedEye, random_eye
from octdr.simulation.randomness import dome
from octdr.simulation.scanner import Scanner

CUBE_UM = 6000.0
CYST_PITCH_UM = 200.0


@dataclass(frozen=True)
class Oedema:
    """A round swelling packed with cysts, centred to the right of the fovea and below it."""

    centre_um: tuple[float, float] = (0, 0)
    radius_um: float = 1000
    height_um: float = 200

    @property
    def cysts(self) -> Floats:
        """(cysts, 3): x, y and radius. They fill the inner 70% of the swelling's radius."""
        reach = 0.7 * self.radius_um
        steps = np.arange(-(reach // CYST_PITCH_UM), reach // CYST_PITCH_UM + 1)
        across, down = np.meshgrid(steps, steps)
        # Alternate columns are staggered, so that no frame passes between all the cysts.
        x, y = across.ravel() * CYST_PITCH_UM, (down + across % 2 / 2).ravel() * CYST_PITCH_UM
        distance = np.hypot(x, y)
        radius = CYST_PITCH_UM * (0.45 - 0.15 * distance / reach)
        cysts = np.column_stack([x + self.centre_um[0], y + self.centre_um[1], radius])
        return cysts.compress(distance <= reach, axis=0)

    @property
    def fluid_distance_um(self) -> float:
        """From the fovea to the nearest fluid. Up to 500 µm, the oedema is centre-involving."""
        x, y, radius = self.cysts.T
        return max(float((np.hypot(x, y) - radius).min()), 0)

    def swell(self, y_um: float, section: Section, rng: Generator) -> None:
        distance = np.hypot(section.x_um - self.centre_um[0], y_um - self.centre_um[1])
        swelling_um = self.height_um * dome(distance, 0, self.radius_um, 1.5)
        section.thickness_um[[Layer.INL, Layer.ONL]] += np.outer([0.2, 0.8], swelling_um)
        for x, y, radius in self.cysts:
            if abs(y - y_um) < radius:
                section.cysts.append((Layer.ONL, x, np.sqrt(radius**2 - (y - y_um) ** 2)))


@dataclass(frozen=True)
class Volume:
    """Frames run from superior to inferior, and columns as on a fundus photograph.

    Each frame is drawn when it is asked for, and is the same each time.
    """

    seed: int = 0
    frames: int = 25
    laterality: Laterality = "R"
    fovea_um: tuple[float, float] = (0, 0)
    """How far the pit lies to the right of the raster's centre, and below it."""
    height_um: float = CUBE_UM
    """From the first frame to the last."""
    scanner: Scanner = field(default_factory=Scanner)
    oedema: Oedema | None = None

    @property
    def eye(self) -> SimulatedEye:
        nasal_angle = 0 if self.laterality == "R" else np.pi
        return random_eye(np.random.default_rng(self.seed), nasal_angle)

    @property
    def frame_um(self) -> float:
        return self.height_um / (self.frames - 1)

    @property
    def foveal_frame(self) -> float:
        """Fractional where the pit lies between two frames."""
        return (self.frames - 1) / 2 + self.fovea_um[1] / self.frame_um

    def scan(self, frame: int) -> LabelledScan:
        aim_um = -self.fovea_um[0], (frame - self.foveal_frame) * self.frame_um
        rng = np.random.default_rng([self.seed, frame])
        edits = [partial(self.oedema.swell, aim_um[1])] if self.oedema else []
        return scan_eye(self.eye, self.scanner, rng, aim_um=aim_um, edits=edits)
