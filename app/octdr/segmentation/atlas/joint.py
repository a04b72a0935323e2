"""P(g, l) = P(g|l) Ps(l) PV(l), solved for the labels of an aligned image.

PV(l) is a second-order Markov-Gibbs random field over 8 neighbours. The topological constraint
makes every label follow the one before it, down each column.
"""

import cv2
import numpy as np

from octdr.arrays import Floats, Ints, Pixels
from octdr.segmentation.atlas.database import GREY_LEVELS
from octdr.segmentation.atlas.intensity import fit_lcdg

ROUNDS = 4
OUTLIER_SHARE = 0.05
"""Pixels of any grey, such as vessels and their shadows."""
OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""(down, across) for each clique family. With their opposites, these are the 8 neighbours."""


def label_posterior(greys: Pixels, prior: Floats) -> Floats:
    """(rows, labels, columns), like the prior.

    Each round fits the intensity model and the potentials to the last round's labels.
    """
    log_prior = np.log(prior)
    posterior = ordered_posterior(log_prior)
    for _ in range(ROUNDS):
        spatial = neighbour_support(posterior, potentials(posterior.argmax(axis=1)))
        posterior = ordered_posterior(_log_intensity(greys, posterior) + log_prior + spatial)
    return posterior


def _log_intensity(greys: Pixels, posterior: Floats) -> Floats:
    planes = posterior.transpose(1, 0, 2)
    histograms = [np.bincount(greys.ravel(), p.ravel(), GREY_LEVELS) for p in planes]
    density = fit_lcdg(np.array(histograms, float)).density(GREY_LEVELS)
    table = np.log((1 - OUTLIER_SHARE) * density + OUTLIER_SHARE / GREY_LEVELS, dtype=np.float32)
    return np.asarray(table.take(greys, axis=1).transpose(1, 0, 2))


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


def ordered_posterior(log_odds: Floats) -> Floats:
    """Each pixel's label probabilities over all the orderly labellings of its column.

    Both are (rows, labels, columns). A column starts at the first label and ends at the last,
    and each label takes at least one row. This is the forward-backward algorithm.
    """
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True)).astype(np.float64)
    odds += 1e-12
    joint = _reach(odds)
    joint *= odds
    joint *= _reach(odds[::-1, ::-1])[::-1, ::-1]
    joint += 1e-300
    joint /= joint.sum(axis=1, keepdims=True)
    return joint.astype(np.float32)


def boundary_moments(posterior: Floats) -> tuple[Floats, Floats]:
    """The mean row of each boundary and its standard deviation, (labels - 1, columns)."""
    not_yet_crossed = np.cumsum(posterior[:, :-1], axis=1, dtype=np.float64)
    count = not_yet_crossed.sum(axis=0)
    squared = np.tensordot(2 * np.arange(len(posterior)) + 1, not_yet_crossed, axes=1)
    return count - 0.5, np.sqrt(np.maximum(squared - count**2, 0))


def _reach(odds: Floats) -> Floats:
    """The relative weight of all the ways for the rows above a pixel to lead to each label."""
    reach = np.zeros(odds.shape)
    reach[0, 0] = 1
    for row in range(1, len(odds)):
        last = reach[row - 1] * odds[row - 1]
        last /= last.sum(axis=0)
        reach[row] = last
        reach[row, 1:] += last[:-1]
    return reach
