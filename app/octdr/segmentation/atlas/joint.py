"""P(g, l) = P(g|l) Ps(l) PV(l), solved for the labels of an aligned image."""

import numpy as np

from octdr.arrays import Floats, Pixels
from octdr.segmentation.atlas.field import neighbour_support, potentials
from octdr.segmentation.atlas.frame import GREY_LEVELS
from octdr.segmentation.atlas.intensity import fit_lcdg
from octdr.segmentation.atlas.order import ordered_posterior

ROUNDS = 4
OUTLIER_SHARE = 0.05
"""Pixels of any grey, such as vessels and their shadows."""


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
