"""How clearly an image shows the retina that was traced in it."""

from dataclasses import dataclass

import numpy as np

from octdr.anatomy import Boundary
from octdr.segmentation.curves import at_rows
from octdr.segmentation.network import Segmentation

INNER_DEPTHS = np.linspace(0.1, 0.9, 6)[:, None]
"""Where the inner retina is sampled, from the surface to IPL_INL."""
AROUND_SURFACE = np.arange(-12, 13)[:, None]
VITREOUS = slice(0, 8)
"""Of the rows around the surface."""


@dataclass(frozen=True)
class Clarity:
    contrast_to_noise: float
    """The inner retina's brightness above the vitreous, over the noise of a traced cell."""
    sharpness: float
    """The share of the step from vitreous to retina that the steepest row of about 4 µm makes."""


def measure_clarity(segmentation: Segmentation) -> Clarity:
    """Needs a few columns of retina."""
    present = np.flatnonzero(segmentation.boundaries.present)
    rows = segmentation.window.from_image(segmentation.boundaries.rows).take(present, axis=1)
    surface, cells = rows[Boundary.ILM], segmentation.cells.take(present, axis=1)
    depths = (surface + INNER_DEPTHS * (rows[Boundary.IPL_INL] - surface), surface + AROUND_SURFACE)
    inner, edge = (at_rows(cells, np.rint(y)) for y in depths)
    noise = np.abs(inner[:, 2:] - inner[:, :-2]).mean()
    profile = np.sort(edge, axis=1)[:, len(surface) // 2]
    return Clarity(
        contrast_to_noise=float((inner.mean() - profile[VITREOUS].mean()) / (noise + 0.5)),
        sharpness=float(np.diff(profile).max() / (np.ptp(profile) + 1)),
    )
