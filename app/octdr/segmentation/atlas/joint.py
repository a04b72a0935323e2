"""P(g, l) = P(g|l) Ps(l) PV(l), solved for the labels l of an aligned image g.

P(g|l) is a linear combination of discrete Gaussians (LCDG) for each label, all fitted at once to
histograms of (labels, grey levels). PV(l) is a second-order Markov-Gibbs random field over 8
neighbours. The topological constraint makes every label follow the one before it, down each column.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import ndtr

from octdr.arrays import Floats, Ints, Pixels
from octdr.segmentation.atlas.shapes import GREY_LEVELS

ROUNDS = 4
OUTLIER_SHARE = 0.05
"""Pixels of any grey, such as vessels and their shadows."""
OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""(down, across) for each clique family. With their opposites, these are the 8 neighbours."""
SUBORDINATES = 2
"""Of each sign."""
EM_STEPS = 10
MIN_SPREAD = 0.7
TINY = 1e-9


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


class Mixture(NamedTuple):
    """Each array is (labels, components). Weights may be negative."""

    weights: Floats
    means: Floats
    spreads: Floats

    def terms(self, levels: int) -> Floats:
        """(labels, components, levels): each Gaussian's weighted mass within each grey level.

        The end levels take the tails, as they do in a clipped image.
        """
        edges = np.concatenate([[-np.inf], np.arange(levels - 1) + 0.5, [np.inf]])
        below = ndtr((edges - self.means[..., None]) / self.spreads[..., None])
        return np.asarray(self.weights[..., None] * np.diff(below))

    def density(self, levels: int) -> Floats:
        """(labels, levels): probabilities."""
        return _density(self.terms(levels))


def fit_lcdg(histograms: Floats) -> Mixture:
    """One dominant Gaussian, then signed ones for what it misses, then EM on them all."""
    levels = histograms.shape[1]
    shares = (histograms + TINY) / (histograms + TINY).sum(axis=1, keepdims=True)
    dominant = _moments(shares[:, None])
    deviation = shares - dominant.density(levels)
    added, removed = (
        fit_mixture(np.maximum(sign * deviation, TINY), SUBORDINATES) for sign in (1, -1)
    )
    parts = zip(dominant, added, removed._replace(weights=-removed.weights), strict=True)
    return refine(Mixture(*map(np.hstack, parts)), shares)


def fit_mixture(histograms: Floats, components: int) -> Mixture:
    """Positive Gaussians by EM, started from equal slices. Weights sum to the histogram's mass."""
    ranks = (np.cumsum(histograms, axis=1) - histograms / 2) / histograms.sum(axis=1, keepdims=True)
    slices = np.floor(ranks * components)[:, None] == np.arange(components)[:, None]
    return refine(_moments(slices * histograms[:, None]), histograms)


def refine(mixture: Mixture, histograms: Floats) -> Mixture:
    """EM, modified for signed components.

    A negative one has negative responsibilities, so its usual update lowers the likelihood and
    is reversed. That forfeits EM's guarantee: a label keeps a step only if its likelihood rises.
    """
    levels = histograms.shape[1]
    terms = mixture.terms(levels)
    for _ in range(EM_STEPS):
        density = terms.sum(axis=1)
        usable = np.where(density > TINY, histograms / np.maximum(density, TINY), 0)
        step = _reverse_negatives(mixture, _moments(terms * usable[:, None]))
        step_terms = step.terms(levels)
        better = _likelihood(step_terms, histograms) > _likelihood(terms, histograms)
        pairs = zip(step, mixture, strict=True)
        mixture = Mixture(*(np.where(better[:, None], new, old) for new, old in pairs))
        terms[better] = step_terms[better]
    return mixture


def _reverse_negatives(old: Mixture, new: Mixture) -> Mixture:
    pairs = zip(old, new, strict=True)
    weights, means, spreads = (np.where(old.weights < 0, 2 * a - b, b) for a, b in pairs)
    weights *= old.weights.sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    return Mixture(weights, means, np.maximum(spreads, MIN_SPREAD))


def _moments(masses: Floats) -> Mixture:
    """The M step. Each component's masses (labels, components, levels) are all of one sign."""
    greys = np.arange(masses.shape[-1])
    shares = np.abs(masses) / (np.abs(masses).sum(axis=-1, keepdims=True) + TINY**2)
    means = shares @ greys
    spreads = np.sqrt((shares * (greys - means[..., None]) ** 2).sum(axis=-1))
    return Mixture(masses.sum(axis=-1), means, np.maximum(spreads, MIN_SPREAD))


def _density(terms: Floats) -> Floats:
    """A signed sum can dip below zero, so it is clipped."""
    positive = np.maximum(terms.sum(axis=1), TINY)
    return np.asarray(positive / positive.sum(axis=1, keepdims=True))


def _likelihood(terms: Floats, histograms: Floats) -> Floats:
    return np.asarray((histograms * np.log(_density(terms))).sum(axis=1))
