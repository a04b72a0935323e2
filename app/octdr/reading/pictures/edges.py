"""The straight edges between a screenshot's panels."""

from typing import NamedTuple

import cv2
import numpy as np

from octdr.arrays import Ints, Pixels

SEAM_STEP = 12
SEAM_SHARE = 0.65
"""Two panels may happen to be equally dark along the rest of their seam."""
SEAM_SPAN = 3
BLOCKS = 16
EDGE_BLOCKS = 14
"""An edge steps the same way in this many blocks of one row. No retina is that straight."""
SIDE_BLOCKS = 10
"""Fewer will do for a side, which nothing in a retina resembles."""
MIN_EDGE_STEP = 2.0


class Box(NamedTuple):
    """`right` and `bottom` are just past the box."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


def seams(small: Pixels) -> Ints:
    """The columns at which a new panel starts. A cursor is too thin to count."""
    if small.shape[1] <= 2 * SEAM_SPAN:
        return np.empty(0, int)
    calm = cv2.blur(cv2.medianBlur(small, 5), (1, 5)).astype(np.int16)
    steps = calm[:, SEAM_SPAN:] - calm[:, :-SEAM_SPAN]
    share = np.maximum((steps > SEAM_STEP).mean(axis=0), (steps < -SEAM_STEP).mean(axis=0))
    runs = np.flatnonzero(np.diff(share > SEAM_SHARE, prepend=False, append=False)).reshape(-1, 2)
    return np.asarray((runs.sum(axis=1) + SEAM_SPAN) // 2)


def fit_to_edges(grey: Pixels, box: Box, slack: int, room: Box) -> Box | None:
    """Move each side of a box, known to within `slack`, to its panel's edge.

    A clean vitreous is as flat as the viewer around it, so top and bottom may lie anywhere in
    `room`, and take all of it where no edge shows. None for a box with no edge at its sides:
    that is a brighter stretch of a dim retina.
    """
    band = grey[box.top : box.bottom].T
    reach = max(box.left - slack, 0), min(box.right + slack, len(band))
    left, right = _edges(band, (box.left, box.right), slack, reach, SIDE_BLOCKS)
    if left is None and right is None and reach != (0, len(band)):
        return None
    left, right = box.left if left is None else left, right or box.right
    top, bottom = _edges(
        grey[:, left:right], (box.top, box.bottom), slack, (room.top, room.bottom), EDGE_BLOCKS
    )
    return Box(left, room.top if top is None else top, right, bottom or room.bottom)


def _edges(
    image: Pixels, rows: tuple[int, int], slack: int, reach: tuple[int, int], needed: int
) -> tuple[int | None, int | None]:
    """The innermost edge above and below, between `rows` and `reach`."""
    slack = min(slack, (rows[1] - rows[0]) // 3)
    upper, lower = rows[0] + slack, rows[1] - slack
    above = _first_edge(image[reach[0] : upper][::-1], slack, needed)
    below = _first_edge(image[lower : reach[1]], slack, needed)
    return None if above is None else upper - above, None if below is None else lower + below


def _first_edge(outward: Pixels, inside: int, needed: int) -> int | None:
    """How many rows come before the level or the roughness steps along the whole width."""
    if len(outward) < 2 or outward.shape[1] < 2 * BLOCKS:
        return None
    level = np.ascontiguousarray(outward, np.float32)
    edge = np.zeros(len(level) - 1, bool)
    for signal in (level, np.abs(level[:, 2:] - level[:, :-2])):
        blocks = cv2.resize(signal, (BLOCKS, len(signal)), interpolation=cv2.INTER_AREA)
        steps = np.diff(blocks, axis=0)
        least = MIN_EDGE_STEP + np.median(np.abs(steps[: max(inside // 2, 1)]))
        agreeing = np.maximum((steps > least).sum(axis=1), (steps < -least).sum(axis=1))
        edge |= agreeing >= needed
    return int(edge.argmax()) + 1 if edge.any() else None
