"""Tortuosity: the Menger curvature of a boundary."""

import numpy as np

from octdr.arrays import Floats

REACH = 4
"""Columns between the three points, about 100 µm: nearer ones measure the tracer's jitter."""


def menger_curvature(x: Floats, boundaries: Floats, reach: int = REACH) -> Floats:
    """1 / r of the circle through each point and its neighbours `reach` columns to each side.

    That is 4 x area / (a b c) for their triangle. The result lacks `reach` columns at each end.
    """
    points = x + 1j * boundaries
    middle = points[..., reach:-reach]
    back, on = points[..., : -2 * reach] - middle, points[..., 2 * reach :] - middle
    return np.asarray(2 * np.abs((back.conj() * on).imag) / np.abs(back * on * (on - back)))
