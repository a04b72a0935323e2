"""The spatial model, PV(l): a second-order Markov-Gibbs random field over 8 neighbours."""

import cv2
import numpy as np

from octdr.arrays import Floats, Ints

OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""(down, across) for each clique family. With their opposites, these are the 8 neighbours."""


def potentials(labels: Ints) -> Floats:
    """(3, 3): the reward for sharing a label with each neighbour, estimated from a label map.

    It is f(l, l) - f(l) f(l) summed over the labels: how much more often than by chance the
    pairs of that family agree.
    """
    chance = np.sum((np.bincount(labels.ravel()) / labels.size) ** 2)
    height, width = labels.shape
    kernel = np.zeros((3, 3), np.float32)
    for down, across in OFFSETS:
        left, right = max(-across, 0), max(across, 0)
        agree = labels[: height - down, left : width - right] == labels[down:, right : width - left]
        kernel[1 + down, 1 + across] = kernel[1 - down, 1 - across] = agree.mean() - chance
    return kernel


def neighbour_support(posterior: Floats, kernel: Floats) -> Floats:
    """Each label's expected reward at each pixel. Both are (rows, labels, columns)."""
    planes = posterior.transpose(1, 0, 2)
    return np.stack([cv2.filter2D(plane, -1, kernel) for plane in planes], axis=1)
