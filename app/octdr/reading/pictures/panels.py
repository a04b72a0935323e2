"""Finds the B-scan inside a screenshot.

Pictures have speckle, and a viewer's own areas are flat. Of the pictures, a B-scan is the one
that is made of horizontal layers.
"""

import cv2
import numpy as np

from octdr.arrays import Pixels
from octdr.reading.pictures.blocks import block_means
from octdr.reading.pictures.edges import FLAT_SPREAD, Box, fit_to_edges, fit_to_gutters
from octdr.reading.pictures.speckle import MIN_PANEL_FILL, SPECKLE_CELLS, speckle, speckled_boxes
from octdr.reading.pictures.tone import SATURATED

GLANCE_SAMPLES = 6_000
SEARCH_SAMPLES = 120_000
MIN_IMAGE_SIDE = 64
MIN_PANEL_WIDTH = 160
"""Anything narrower is an icon or a thumbnail."""
MIN_BAND_DEPTH = 0.07
"""As a share of the width. Anything flatter is a line of text."""
FULL_WIDTH = 0.8
"""Registration or lost signal can blank the rest of a plain B-scan's width."""
MIN_PLAIN_DEPTH = 0.15
DARK = 40
MAX_MARGIN = 0.35
"""The most flat background to keep above or below a retina, as a share of its width."""
MIN_PANEL_DEPTH = 0.25
LAYERING_CELLS = 64
MIN_LAYERING = 1.5
RIVAL_WIDTH = 0.6
"""A second B-scan counts if it is at least this wide, relative to the first."""


def find_b_scans(grey: Pixels) -> list[Box]:
    """A screenshot's B-scans, widest first; none if the image is a B-scan or shows none."""
    height, width = grey.shape
    if min(height, width) < MIN_IMAGE_SIDE:
        return []
    # A glance settles most uploads.
    if _is_plain(grey, _pictures(grey, _step(grey, GLANCE_SAMPLES)), MIN_PLAIN_DEPTH):
        return []
    step = _step(grey, SEARCH_SAMPLES)
    pictures = _pictures(grey, step)
    if _is_plain(grey, pictures, MAX_MARGIN) or _are_one_faint_retina(grey, pictures, step):
        return []
    layered = [box for box in pictures if _layering(grey[box.window]) > MIN_LAYERING]
    fitted = (_fit(grey, box, step, _room(box, pictures, height)) for box in layered)
    ranked = sorted(filter(None, fitted), key=lambda box: -box.width)
    found = [box for box in ranked if box.width >= RIVAL_WIDTH * ranked[0].width]
    return [] if found == [(0, 0, width, height)] or _is_plain(grey, found, MAX_MARGIN) else found


def _is_plain(grey: Pixels, boxes: list[Box], min_depth: float) -> bool:
    """One picture from side to side, and no frame."""
    if len(boxes) != 1 or _is_framed(grey):
        return False
    height, width = grey.shape
    return bool(boxes[0].width > FULL_WIDTH * width and boxes[0].height > min_depth * height)


def _are_one_faint_retina(grey: Pixels, pictures: list[Box], step: int) -> bool:
    """With its dim layers clipped to black, a retina falls into ragged pieces from side to side."""
    spanned = np.zeros(grey.shape[1], bool)
    for box in pictures:
        spanned[box.left : box.right] = True
    is_ragged = len(pictures) > 1 and not any(_is_solid(grey, box, step) for box in pictures)
    return bool(is_ragged and spanned.mean() > FULL_WIDTH)


def _fit(grey: Pixels, box: Box, step: int, room: Box) -> Box | None:
    slack = (SPECKLE_CELLS + 1) * step
    if fitted := fit_to_edges(grey, box, slack, room):
        return fitted
    is_a_panel = _is_framed(grey) and _is_solid(grey, box, step)
    return fit_to_gutters(grey, box, slack, room) if is_a_panel else None


def _is_solid(grey: Pixels, box: Box, step: int) -> bool:
    """A panel is deep, and has speckle all over."""
    if box.height <= MIN_PANEL_DEPTH * box.width:
        return False
    return bool(speckle(grey[box.window][::step, ::step]).mean() >= MIN_PANEL_FILL)


def _is_framed(grey: Pixels) -> bool:
    """Registration leaves black or white at some borders; a viewer, any grey, or at all four."""
    borders = grey[0], grey[-1], grey[::8, 0], grey[::8, -1]
    flat = [border[0] for border in borders if np.ptp(border) <= FLAT_SPREAD]
    return len(flat) == len(borders) or any(DARK < level < SATURATED for level in flat)


def _step(grey: Pixels, samples: int) -> int:
    return max(round((grey.size / samples) ** 0.5), 2)


def _pictures(grey: Pixels, step: int) -> list[Box]:
    small = np.ascontiguousarray(grey[::step, ::step])
    found = speckled_boxes(small, MIN_PANEL_WIDTH / step)
    boxes = (Box(*(side * step for side in box)) for box in found)
    height, width = grey.shape
    return [
        box._replace(right=min(box.right, width), bottom=min(box.bottom, height))
        for box in boxes
        if box.height >= MIN_BAND_DEPTH * box.width
    ]


def _layering(picture: Pixels) -> float:
    """How much more the brightness changes with depth than across. A fundus gives about 1."""
    rows = max(round(LAYERING_CELLS * len(picture) / picture.shape[1]), 4)
    narrow = block_means(picture, LAYERING_CELLS)
    cells = cv2.resize(narrow, (LAYERING_CELLS, rows), interpolation=cv2.INTER_AREA)
    coarse = cells.round()[1:-1, 2:-2]
    down, across = (float(np.abs(np.diff(coarse, axis=axis)).mean()) for axis in (0, 1))
    return down / (across + 0.1)


def _room(box: Box, pictures: list[Box], height: int) -> Box:
    """The box, grown up and down until it meets another picture."""
    margin = round(MAX_MARGIN * box.width)
    stacked = [other for other in pictures if other.left < box.right and other.right > box.left]
    top = max(0, box.top - margin, *(o.bottom for o in stacked if o.bottom <= box.top))
    bottom = min(height, box.bottom + margin, *(o.top for o in stacked if o.top >= box.bottom))
    return box._replace(top=top, bottom=bottom)
