"""How much of the retina a viewer has hidden, and the inpainting of what it drew."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from octdr.arrays import Floats, Mask, Pixels
from octdr.reading.pictures.cleaning import SATURATED
from octdr.segmentation.window import Window

BOX = np.ones((5, 9), np.uint8)
"""In traced columns and rows: about 150 by 35 µm."""
CRUSHED = 3
"""At or below this is black, allowing for JPEG's errors."""
HARMLESS_MARKED, MARKED_BIAS = 0.06, 8.0
HARMLESS_CLIPPED, CLIPPED_BIAS = 0.15, 2.0
"""The share of the retina that does no harm, and the bias in log-odds per unit of share past it.
Six hairlines mark about 0.06, and no unaltered public scan has over 0.1 clipped."""
MAX_BIAS = 1.8
"""About the most that thick lines have moved early DR toward healthy."""


class Hidden(NamedTuple):
    """Shares of the cells from the ILM to BM."""

    overlaid: float = 0
    """Still under drawn lines or text."""
    boxed: float = 0
    """In the macula, and under a filled, coloured shape, such as the label of a caliper."""
    inpainted: float = 0
    clipped: float = 0
    """Black or white, as too much brightness or contrast leaves them."""

    @property
    def bias(self) -> float:
        """In log-odds, how much healthier this can make early DR look."""
        marked = max(self.inpainted + 2 * self.overlaid - HARMLESS_MARKED, 0)
        clipped = max(self.clipped - HARMLESS_CLIPPED, 0)
        return min(MARKED_BIAS * marked + CLIPPED_BIAS * clipped, MAX_BIAS)

    @classmethod
    def of(
        cls, rows: Floats, cells: Floats, overlay: Floats, marks: Floats | None, boxes: Mask | None
    ) -> "Hidden":
        """`rows` and `overlay` are the tracer's. `marks` is each cell's inpainted share, and
        `boxes` the macula's cells under a box.
        """
        y = np.arange(len(cells), dtype=np.float32)
        retina = (y >= rows[0, :, None] - 1) & (y <= rows[-1, :, None] + 1)

        def share(marked: Mask | Floats) -> float:
            return float((marked * retina).sum() / max(np.count_nonzero(retina), 1))

        return cls(
            overlaid=share(covered) if (covered := overlay > 0).any() else 0,
            inpainted=0 if marks is None else share(marks),
            boxed=0 if boxes is None else share(boxes),
            clipped=share(((cells <= CRUSHED) | (cells >= SATURATED)).T),
        )


def find_boxes(marks: Floats) -> tuple[Mask, Mask]:
    """The cells that are inpainted too solidly to show anything, and the same with a margin."""
    boxes = cv2.dilate(cv2.erode((marks > 0.9).view(np.uint8), BOX, borderValue=(0,)), BOX)
    return np.asarray(boxes > 0), np.asarray(cv2.dilate(boxes, BOX) > 0)


def inpaint(pixels: Pixels, overlay: Floats, window: Window) -> Pixels:
    """The tracer's cells are coarser than a line. Within them, the line is what stands out most
    from the median, and only those pixels are replaced, so that the speckle around it stays.
    """
    covered = (overlay > -1).astype(np.float32)
    top, bottom = max(int(window.tops.min()), 0), window.to_image(np.array(window.height)).max()
    pixels = pixels.copy()
    band = pixels[top : max(int(bottom), top) + 1]  # The rest of a large image would cost memory.
    near = replace(window, tops=window.tops - top).maps_to_image(covered[None], band.shape)[0] > 0.1
    size = 2 * round(2.6 * max(window.row_step, 1)) + 1
    excess = (band.astype(np.float32) - cv2.medianBlur(band, size)) * near
    excess *= np.sign((excess[near] ** 3).sum())
    spread = cv2.meanStdDev(excess, mask=near.view(np.uint8))[1].item()
    peak = cv2.dilate(excess, np.ones((3, 2 * size + 1)))
    drawn = excess > np.maximum(0.4 * peak, 0.8 * spread)
    clear = np.where(drawn, np.float32(1e-5), 1)
    total, weight = (cv2.GaussianBlur(each, (0, 0), 0.7) for each in (band * clear, clear))
    band[drawn] = np.rint(total[drawn] / weight[drawn])
    return pixels
