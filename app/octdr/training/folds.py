"""Splits patients into folds, and weighs scans so that no site can stand in for a label."""

import numpy as np
from numpy.typing import NDArray

from octdr.arrays import Floats, Ints

Labels = NDArray[np.str_]

SMALL_GROUP = 20
"""Added to each group's size, so that a handful of scans cannot weigh as much as a site."""


def deal_folds(patients: Labels, strata: Labels, count: int, seed: int = 0) -> Ints:
    """Each row's fold. Patients are sorted by stratum, at random within it, and dealt in turn,
    so each stratum is spread as evenly as its size allows.
    """
    order = np.argsort(strata, kind="stable")
    names, first = np.unique(patients[order], return_index=True)
    shuffle = np.random.default_rng(seed).random(len(names))
    folds = np.empty(len(names), int)
    folds[np.lexsort((shuffle, strata[order][first]))] = np.arange(len(names)) % count
    return folds[np.searchsorted(names, patients)]


def balancing_weights(groups: Labels, classes: NDArray[np.generic]) -> Floats:
    """Weights that average 1, make the classes equal, and bring the groups close to equal."""
    _, group, sizes = np.unique(
        joined(groups, classes.astype(str)), return_inverse=True, return_counts=True
    )
    weights = 1 / (sizes[group] + SMALL_GROUP)
    _, label = np.unique(classes, return_inverse=True)
    weights /= np.bincount(label, weights)[label]
    return np.asarray(weights / weights.mean())


def joined(*columns: Labels) -> Labels:
    return np.array(["\n".join(cells) for cells in zip(*columns, strict=True)], str)
