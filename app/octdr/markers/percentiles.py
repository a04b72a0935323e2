"""The paper's compact descriptor: average over bins, then keep nine points of the CDF."""

import numpy as np

from octdr.arrays import Floats
from octdr.segmentation.curves import resample

BIN_UM = 100.0
LEVELS = np.arange(1, 10) / 10


def describe(values: Floats, x_um: Floats) -> Floats:
    """(n, columns) to (n, 9): the 10th to 90th percentiles of the bins' means.

    `x_um` increases. Bins are centred on the fovea, so a mirror image has the same ones.
    """
    bins = np.rint(x_um / BIN_UM)
    edges = np.concatenate([[True], bins[1:] != bins[:-1], [True]]).nonzero()[0]
    means = np.add.reduceat(values, edges[:-1], axis=1) / (edges[1:] - edges[:-1])
    means.sort(axis=1)
    return resample(means, LEVELS * (means.shape[1] - 1))
