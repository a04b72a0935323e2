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
    _, starts, sizes = np.unique(bins, return_index=True, return_counts=True)
    means = np.add.reduceat(values, starts, axis=1) / sizes
    return resample(np.sort(means, axis=1), LEVELS * (len(starts) - 1))
