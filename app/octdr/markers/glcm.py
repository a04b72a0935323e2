"""Statistics of each layer's grey-level co-occurrence matrix (2021 paper, equations 5 to 8)."""

import numpy as np

from octdr.arrays import Floats
from octdr.markers.cooccurrence import Cliques, as_distribution


def glcm_statistics(cliques: Cliques) -> Floats:
    """(layers, 4): contrast, correlation, energy and homogeneity over the 8 neighbours.

    As in the paper, energy is the sum of p², and homogeneity divides by 1 + |i - j|.
    A layer of one grey level, or of no pixels, has correlation 1.
    """
    joint = as_distribution(cliques.counts.sum(axis=0))
    levels = np.arange(joint.shape[-1])
    gap, marginal = np.abs(levels[:, None] - levels), joint.sum(axis=2)
    variance = marginal @ levels**2 - (marginal @ levels) ** 2
    contrast = (joint * gap**2).sum(axis=(1, 2))
    # For a symmetric matrix, contrast = 2 x variance x (1 - correlation).
    correlation = 1 - contrast / np.maximum(2 * variance, 1e-12)
    energy, homogeneity = (joint**2).sum(axis=(1, 2)), (joint / (1 + gap)).sum(axis=(1, 2))
    return np.column_stack([contrast, correlation, energy, homogeneity])
