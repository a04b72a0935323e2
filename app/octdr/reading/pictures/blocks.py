"""Averages the speckle away."""

import numpy as np

from octdr.arrays import Floats, Pixels


def block_means(image: Pixels | Floats, blocks: int) -> Floats:
    """(rows, blocks): each row's mean over equal stretches, which may split a pixel.

    `cv2.INTER_AREA` gives the same, but is ten times slower unless the stretches are whole.
    Memory grows with the width times `blocks`, so `blocks` must not grow with the image.
    """
    width = image.shape[1]
    edges = np.linspace(0, width, blocks + 1, dtype=np.float32)
    before_edge = np.clip(edges - np.arange(width, dtype=np.float32)[:, None], 0, 1)
    means: Floats = image.astype(np.float32, copy=False) @ np.diff(before_edge) * (blocks / width)
    return means
