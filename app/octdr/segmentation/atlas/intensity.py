"""The intensity model, P(g|l): a linear combination of discrete Gaussians (LCDG) for each label.

Everything here takes many histograms at once, as (labels, grey levels).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from octdr.arrays import Floats

SUBORDINATES = 2
"""Of each sign."""
EM_STEPS = 10
MIN_SPREAD = 0.7
TINY = 1e-9


@dataclass(frozen=True)
class Mixture:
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
    combined = Mixture(
        np.hstack([dominant.weights, added.weights, -removed.weights]),
        np.hstack([dominant.means, added.means, removed.means]),
        np.hstack([dominant.spreads, added.spreads, removed.spreads]),
    )
    return refine(combined, shares)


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
        pairs = zip(vars(step).values(), vars(mixture).values(), strict=True)
        mixture = Mixture(*(np.where(better[:, None], new, old) for new, old in pairs))
        terms[better] = step_terms[better]
    return mixture


def _reverse_negatives(old: Mixture, new: Mixture) -> Mixture:
    pairs = zip(vars(old).values(), vars(new).values(), strict=True)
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
