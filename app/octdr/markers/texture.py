"""The 2021 paper's two textures, both from how often grey levels are neighbours inside a layer."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from octdr.arrays import Floats, Ints, Pixels
from octdr.markers.macula import sums_above

GREY_LEVELS = 16
GREY_RANGE = (-100.0, 1300.0)
OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""(rows, columns). With their opposites, these are the 8 neighbours."""


@dataclass(frozen=True)
class Cliques:
    """Each pixel, paired with its neighbour at each offset."""

    counts: Floats
    """(offsets, layers, levels, levels): the pairs within a layer, counted in both directions."""
    codes: Pixels
    """Each pixel's layer x levels + its grey level. Pixels in no layer have higher codes."""
    neighbours: Pixels
    """(offsets, rows, columns): the neighbour's grey level, or `levels` if its layer differs."""
    first_rows: Ints


def grey_levels(reflectivity: Floats) -> Pixels:
    darkest, brightest = GREY_RANGE
    levels = (reflectivity - darkest) * (GREY_LEVELS / (brightest - darkest))
    return np.asarray(levels.clip(0, GREY_LEVELS - 1).astype(np.uint8))


def find_cliques(grey: Pixels, first_rows: Ints, levels: int = GREY_LEVELS) -> Cliques:
    """`first_rows` is (layers + 1, columns): where each layer starts, and the last one ends.

    Codes are bytes, so (layers + 2) x `levels` must be at most 256. Subtracting a pixel's layer
    code from its neighbour's code then wraps around, to `levels` or more, if their layers differ.
    """
    (height, width), layers = grey.shape, len(first_rows) - 1
    edges = np.zeros((layers + 3, width), int)
    edges[1:-1], edges[-1] = first_rows, height
    depths = (edges[1:] - edges[:-1]).T
    down_a_column = (np.arange(layers + 2, dtype=np.uint8) - 1) * levels
    layer_codes = cv2.transpose(
        down_a_column[None].repeat(width, axis=0).repeat(depths.ravel()).reshape(width, height)
    )
    codes = np.asarray(layer_codes + grey, np.uint8)
    bordered = cv2.copyMakeBorder(codes, 0, 1, 1, 1, cv2.BORDER_CONSTANT, value=(255,))
    beside = np.array([bordered[y : y + height, 1 + x : 1 + x + width] for y, x in OFFSETS])
    neighbours = np.minimum(beside - layer_codes, np.full_like(codes, levels))
    bins = [layers * levels, levels]
    counts = np.array(
        [cv2.calcHist([codes, n], [0, 1], None, bins, [0, bins[0], 0, levels]) for n in neighbours]
    ).reshape(len(OFFSETS), layers, levels, levels)
    return Cliques(counts + counts.swapaxes(2, 3), codes, neighbours, first_rows)


def analytical_potentials(cliques: Cliques) -> Floats:
    """Equation 3: V(q, s) = f(q, s) - f(q) f(s), for each offset and layer."""
    joint = _as_distribution(cliques.counts)
    marginal = joint @ np.ones((joint.shape[-1], 1), joint.dtype)
    return np.asarray(joint - marginal @ marginal.swapaxes(-2, -1))


def gibbs_energy(cliques: Cliques) -> Floats:
    """(layers, columns): the mean potential of the pairs that start in each column.

    Over a whole layer and one offset, that mean is equation 4. It is 0 for independent
    pixels, and 0 where a layer has vanished.
    """
    offsets, layers, levels, _ = cliques.counts.shape
    tables = np.zeros((offsets, 256, levels + 1), np.float32)
    tables[:, : layers * levels, :-1] = analytical_potentials(cliques).reshape(offsets, -1, levels)
    cells = cliques.neighbours + cliques.codes * np.uint16(levels + 1)
    first, *rest = (t.take(each, mode="clip") for t, each in zip(tables, cells, strict=True))
    pairs = (cliques.neighbours < levels).view(np.uint8).sum(axis=0, dtype=np.uint8)
    energy, count = (sums_above(each, cliques.first_rows) for each in (sum(rest, first), pairs))
    count = count[1:] - count[:-1]
    return np.asarray((energy[1:] - energy[:-1]) * (count > 0) / np.maximum(count, 1))


def glcm_statistics(cliques: Cliques) -> Floats:
    """Equations 5 to 8, (layers, 4): contrast, correlation, energy and homogeneity.

    As in the paper, energy is the sum of p², and homogeneity divides by 1 + |i - j|.
    A layer of one grey level, or of no pixels, has correlation 1.
    """
    matrices = _as_distribution(cliques.counts.sum(axis=0).astype(float))
    joint = matrices.reshape(len(matrices), -1)
    mean, mean_square, contrast, homogeneity = _glcm_weights(matrices.shape[1]) @ joint.T
    # For a symmetric matrix, contrast = 2 x variance x (1 - correlation).
    correlation = 1 - contrast / np.maximum(2 * (mean_square - mean**2), 1e-12)
    return np.array([contrast, correlation, (joint**2).sum(axis=1), homogeneity]).T


@cache
def _glcm_weights(levels: int) -> Floats:
    i, j = np.indices((levels, levels), float).reshape(2, -1)
    return np.array([i, i**2, (i - j) ** 2, 1 / (1 + np.abs(i - j))])


def _as_distribution(counts: Floats) -> Floats:
    """Scale each matrix to sum to 1; an empty one stays 0."""
    return np.asarray(counts / np.maximum(counts.sum(axis=(-2, -1), keepdims=True), 1))
