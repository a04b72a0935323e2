"""The adaptive shape prior, Ps(l): database pixels that look like a pixel vote on its label."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import softmax

from octdr.arrays import Floats, Ints, Pixels
from octdr.segmentation.atlas.database import ShapeDatabase
from octdr.segmentation.atlas.frame import COLUMNS, GREY_LEVELS, LABELS, ROWS, label_map

WINDOW_ROWS = 3
"""Pixels this far above and below a pixel's own place vote."""
TOLERANCE = 0.1
"""In grey rank, which runs from 0 to 1."""
NEIGHBOURHOOD_COLUMNS = 12
"""Scans are weighed by their correlation with the input over about this reach."""
RESEMBLANCE_COLUMNS = 3
SELECTIVITY = 20
"""A scan's vote grows by e for each 1 / SELECTIVITY of correlation with the input."""
FALLBACK_WEIGHT = 0.1
FALLBACK_ROWS = 5
"""Where nothing near looks alike, a wider window decides, whatever its grey levels."""


@dataclass(frozen=True)
class Prior:
    probabilities: Floats
    """(ROWS, LABELS, COLUMNS)"""
    resemblance: Floats
    """(COLUMNS,): the input's correlation with the scans that voted."""


class ShapeModel:
    def __init__(self, database: ShapeDatabase) -> None:
        # A scan's mirror image stands for the fellow eye, so laterality need not be known.
        self._greys, self._labels = (
            np.concatenate([maps, maps[..., ::-1]])
            for maps in (database.greys, label_map(database.boundaries))
        )

    def adapt(self, greys: Pixels, database_columns: Floats) -> Prior:
        at = np.clip(database_columns.round(), 0, COLUMNS - 1).astype(int)
        ranks, labels = _ranks(greys), self._labels[..., at]
        known = np.stack([_ranks(scan) for scan in self._greys[..., at]])
        correlations = _correlations(ranks, known)
        weights = softmax(SELECTIVITY * _blur_across(correlations, NEIGHBOURHOOD_COLUMNS), axis=0)
        resemblance = _blur_across((weights * correlations).sum(axis=0)[None], RESEMBLANCE_COLUMNS)
        votes = _similar_votes(ranks, known, labels, weights) + FALLBACK_WEIGHT * _fallback(labels)
        return Prior(votes / votes.sum(axis=1, keepdims=True), resemblance[0])


def _ranks(greys: Pixels) -> Floats:
    """Each pixel's place in the image's histogram, which no scanner's tone curve changes."""
    shares = np.bincount(greys.ravel(), minlength=GREY_LEVELS) / greys.size
    return np.asarray((np.cumsum(shares) - shares / 2).astype(np.float32)[greys])


def _correlations(ranks: Floats, known: Floats) -> Floats:
    """(scans, COLUMNS)"""
    ranks, known = (
        (maps - maps.mean(axis=-2, keepdims=True)) / (maps.std(axis=-2, keepdims=True) + 1e-3)
        for maps in (ranks, known)
    )
    return np.asarray((ranks * known).mean(axis=1))


def _blur_across(values: Floats, sigma: int) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (6 * sigma + 1, 1), sigma))


def _similar_votes(ranks: Floats, known: Floats, labels: Ints, weights: Floats) -> Floats:
    votes = np.zeros((ROWS, LABELS, COLUMNS), np.float32)
    for shift in range(-WINDOW_ROWS, WINDOW_ROWS + 1):
        rows = np.clip(np.arange(ROWS) + shift, 0, ROWS - 1)
        likeness = np.exp(-0.5 * ((known[:, rows] - ranks) / TOLERANCE) ** 2)
        votes += _tally(labels[:, rows], weights[:, None] * likeness)
    return votes / (2 * WINDOW_ROWS + 1)


def _fallback(labels: Ints) -> Floats:
    shares = _tally(labels, np.full(labels.shape, 1 / len(labels))).reshape(ROWS, -1)
    wide = cv2.GaussianBlur(shares, (1, 8 * FALLBACK_ROWS + 1), 0, sigmaY=FALLBACK_ROWS)
    return np.asarray(wide.reshape(ROWS, LABELS, COLUMNS) + 1e-6)


def _tally(labels: Ints, weights: Floats) -> Floats:
    """Sum the weights (scans, ROWS, COLUMNS) by place and label."""
    first_cells = np.arange(ROWS)[:, None] * LABELS * COLUMNS + np.arange(COLUMNS)
    cells = first_cells + labels * np.intp(COLUMNS)
    sums = np.bincount(cells.ravel(), weights.ravel(), ROWS * LABELS * COLUMNS)
    return sums.reshape(ROWS, LABELS, COLUMNS).astype(np.float32)
