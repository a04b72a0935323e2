"""Measures of a two-class result, each with a bootstrap interval over patients.

Each function takes `counts`, (samples, scans): how often each scan is in each sample.
"""

import numpy as np

from octdr.arrays import Floats, Ints, Mask
from octdr.card import Estimate
from octdr.training.folds import Labels

RESAMPLES = 1000
CALIBRATION_BINS = 10


def resample_patients(patients: Labels) -> Floats:
    """The first sample is the data as it is. A patient's scans are drawn together."""
    names, patient = np.unique(patients, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(
        len(names), np.full(len(names), 1 / len(names)), RESAMPLES
    )
    return np.vstack([np.ones(len(names)), draws])[:, patient]


def estimate(samples: Floats, patients: int = 0) -> Estimate | None:
    """For a share, give the number of `patients` that it rests on. Every resample repeats a
    share of 0 or 1, so that gets the exact binomial interval.
    """
    if np.isnan(samples[0]):
        return None
    low, high = np.nanpercentile(samples, [2.5, 97.5]).round(4)
    if patients and samples[0] in (0, 1):
        sure = round(0.025 ** (1 / patients), 4)
        low, high = (sure, 1) if samples[0] else (0, 1 - sure)
    return Estimate(value=samples[0].round(4), low=low, high=high)


def mean(counts: Floats, values: Floats | Mask, among: Mask | None = None) -> Floats:
    counts = counts if among is None else counts * among
    return _ratio(counts @ values, counts.sum(axis=1))


def auc(counts: Floats, scores: Floats, positive: Mask) -> Floats:
    """The chance that a positive scan outscores a negative one, a tie counting half."""
    others = np.flatnonzero(~positive)
    others = others[np.argsort(scores[others])]
    beaten = np.pad(np.cumsum(counts.T[others], axis=0), ((1, 0), (0, 0)))
    below = np.searchsorted(scores[others], scores[positive], "left")
    below_or_tied = np.searchsorted(scores[others], scores[positive], "right")
    hits = counts.T[positive]
    wins = (hits * (beaten[below] + beaten[below_or_tied])).sum(axis=0) / 2
    return _ratio(wins, hits.sum(axis=0) * beaten[-1])


def f1(counts: Floats, correct: Mask, positive: Mask) -> Floats:
    found = 2 * (counts @ (correct & positive))
    return _ratio(found, found + counts @ ~correct)


def calibration_error(counts: Floats, probabilities: Floats, positive: Mask) -> Floats:
    in_bin = probability_bins(probabilities)[:, None] == np.arange(CALIBRATION_BINS)
    gaps = np.abs((counts * (probabilities - positive)) @ in_bin)
    return _ratio(gaps.sum(axis=1), counts.sum(axis=1))


def probability_bins(probabilities: Floats) -> Ints:
    return np.asarray(
        np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    )


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))
