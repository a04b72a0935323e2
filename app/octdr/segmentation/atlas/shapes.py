"""The shape database, and the adaptive shape prior Ps(l) that it gives.

Every scan is aligned to one frame, with BM level and the fovea in the middle. Database pixels that
are near a pixel of the input, and look like it, vote on its label.
"""

import io
import zipfile
import zlib
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse import csc_array
from scipy.special import softmax

from octdr.anatomy import Boundary, Layer
from octdr.arrays import Floats, Ints, Pixels
from octdr.errors import BundleError

ROWS, COLUMNS = 160, 256
BM_ROW = 143.5
MAX_THICKNESS_ROWS = 124
"""The mean retina at its thickest, which makes a row about 2.7 µm."""
GREY_LEVELS = 64
LABELS = len(Layer) + 2
"""The vitreous is label 0, then come the layers, then the choroid."""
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


@dataclass(frozen=True, eq=False)
class ShapeDatabase:
    thickness: Floats
    """(COLUMNS,): the mean retina in frame rows, to which every outline is registered."""
    greys: Pixels
    """(scans, ROWS, COLUMNS)"""
    boundaries: Floats
    """(scans, 13, COLUMNS), in frame rows."""

    def __post_init__(self) -> None:
        scans = self.greys.shape[:1]
        shapes = (self.thickness.shape, self.greys.shape, self.boundaries.shape)
        expected = ((COLUMNS,), (*scans, ROWS, COLUMNS), (*scans, len(Boundary), COLUMNS))
        if shapes != expected or not self.greys.size:
            raise BundleError("The shape database's arrays have the wrong sizes. Build it again.")

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "ShapeDatabase":
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as arrays:
                return cls(arrays["thickness"], arrays["greys"], arrays["boundaries"])
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
            raise BundleError("The shape database is damaged. Build it again.") from error


def label_map(boundaries: Floats) -> Ints:
    """(..., 13, columns) in frame rows, as labels (..., ROWS, columns)."""
    below = boundaries[..., None, :] < np.arange(ROWS)[:, None]
    return np.asarray(below.sum(axis=-3, dtype=np.uint8))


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
        ranks, labels = _ranks(greys), self._labels.take(at, axis=-1)
        known = np.stack([_ranks(scan) for scan in self._greys.take(at, axis=-1)])
        correlations = _correlations(ranks, known)
        weights = softmax(SELECTIVITY * _blur_across(correlations, NEIGHBOURHOOD_COLUMNS), axis=0)
        resemblance = _blur_across((weights * correlations).sum(axis=0)[None], RESEMBLANCE_COLUMNS)
        votes = _similar_votes(ranks, known, labels, weights) + FALLBACK_WEIGHT * _fallback(labels)
        return Prior(votes / votes.sum(axis=1, keepdims=True), resemblance[0])


def _ranks(greys: Pixels) -> Floats:
    """Each pixel's place in the image's histogram, which no scanner's tone curve changes."""
    shares = np.bincount(greys.ravel(), minlength=GREY_LEVELS) / greys.size
    return np.asarray((np.cumsum(shares) - shares / 2).astype(np.float32).take(greys))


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
    """The input slides over the database, not the reverse, so one tally serves every shift."""
    margins = ((0, 0), (WINDOW_ROWS, WINDOW_ROWS), (0, 0))
    known, tally = np.pad(known, margins, "edge"), _tally(np.pad(labels, margins, "edge"), weights)
    votes = np.zeros((ROWS, LABELS, COLUMNS), np.float32)
    for shift in range(2 * WINDOW_ROWS + 1):
        gaps = known - np.pad(ranks, ((shift, 2 * WINDOW_ROWS - shift), (0, 0)))
        gaps *= gaps
        gaps *= -0.5 / TOLERANCE**2
        likeness = np.exp(gaps, out=gaps)
        votes += (tally @ likeness.ravel()).reshape(-1, LABELS, COLUMNS)[shift : shift + ROWS]
    return votes / (2 * WINDOW_ROWS + 1)


def _fallback(labels: Ints) -> Floats:
    counts = np.stack(
        [(labels == label).sum(axis=0, dtype=np.uint16) for label in range(LABELS)], 1
    )
    shares = counts.reshape(ROWS, -1) / np.float32(len(labels))
    wide = cv2.GaussianBlur(shares, (1, 8 * FALLBACK_ROWS + 1), 0, sigmaY=FALLBACK_ROWS)
    return np.asarray(wide.reshape(ROWS, LABELS, COLUMNS) + 1e-6)


def _tally(labels: Ints, weights: Floats) -> csc_array:
    """The matrix that takes values (scans, rows, COLUMNS) to their sums (rows, LABELS, COLUMNS).

    Both are flattened. `weights`, (scans, COLUMNS), scale the values.
    """
    cells = np.arange(labels[0].size * LABELS, dtype=np.int32).reshape(-1, LABELS, COLUMNS)
    targets = cells[:, 0] + labels * np.int32(COLUMNS)
    entries = np.broadcast_to(weights[:, None], labels.shape).ravel()
    starts = np.arange(labels.size + 1, dtype=np.int32)
    return csc_array((entries, targets.ravel(), starts), (cells.size, labels.size))
