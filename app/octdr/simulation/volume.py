"""A raster of B-scans through one healthy eye, with exact thickness everywhere."""

from dataclasses import dataclass, field

import numpy as np

from octdr.labelled import LabelledScan
from octdr.options import Laterality
from octdr.simulation.bscan import scan_eye
from octdr.simulation.eye import Eye, random_eye
from octdr.simulation.scanner import Scanner

CUBE_UM = 6000.0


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

    @property
    def eye(self) -> Eye:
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
        return scan_eye(self.eye, self.scanner, rng, aim_um=aim_um)
