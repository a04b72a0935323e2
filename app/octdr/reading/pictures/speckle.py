"""Finds the parts of a thinned image that are pictures, and not a viewer's flat areas or text."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from octdr.arrays import Mask, Pixels
from octdr.reading.pictures.edges import Box
from octdr.reading.pictures.seams import find_seams

SPECKLE_CELLS = 5
MIN_PANEL_FILL = 0.85


def speckled_boxes(small: Pixels, min_width: float) -> Iterator[Box]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(speckle(small))
    for label, (left, top, width, height, _) in enumerate(stats.tolist()[1:], 1):
        if width < min_width:
            continue
        whole = Box(left, top, left + width, top + height)
        inside = labels[whole.window] == label
        seams = [at for at in find_seams(small[whole.window]) if _borders_a_panel(inside, at)]
        for start, stop in pairwise([0, *seams, width]):
            rows = np.flatnonzero(inside[:, start:stop].sum(axis=1) >= SPECKLE_CELLS).tolist()
            if rows and stop - start >= min_width:
                yield Box(left + start, top + rows[0], left + stop, top + rows[-1] + 1)


def _borders_a_panel(speckled: Mask, column: int) -> bool:
    """A panel fills its rectangle. The retina beside a macular hole's steep wall does not."""
    rows = speckled[
        speckled[:, max(column - SPECKLE_CELLS, 0) : column + SPECKLE_CELLS].any(axis=1)
    ]
    reach = len(rows) // 2 + 1
    sides = rows[:, max(column - reach, 0) : column], rows[:, column : column + reach]
    return any(side.sum() > MIN_PANEL_FILL * side.size for side in sides)


def speckle(small: Pixels) -> Pixels:
    """Where most samples differ from both neighbours, which text and gradients do not."""
    padded = cv2.copyMakeBorder(small, 0, 1, 0, 1, cv2.BORDER_REFLECT_101)
    busy = ((small != padded[1:, :-1]) & (small != padded[:-1, 1:])).view(np.uint8)
    square = np.ones((SPECKLE_CELLS, SPECKLE_CELLS), np.uint8)
    mostly = cv2.medianBlur(busy, SPECKLE_CELLS)
    solid = cv2.morphologyEx(mostly, cv2.MORPH_OPEN, square)
    # Cursors and shadows cut a retina in two. Panels that this joins are parted at their seam.
    return np.asarray(cv2.morphologyEx(solid, cv2.MORPH_CLOSE, square[:1]), np.uint8)
