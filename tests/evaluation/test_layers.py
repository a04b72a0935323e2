from types import SimpleNamespace

import numpy as np
import pytest

from octdr.anatomy import Boundary
from octdr.evaluation.layers import score_layers
from octdr.labelled import LabelledScan
from octdr.segmentation.boundaries import Boundaries

ROWS = 10.0 * np.arange(1, 14)[:, None] * np.ones(20)


def score(traced):
    drawn = ROWS.copy()
    drawn[Boundary.GCL_IPL] = np.nan
    segmenter = SimpleNamespace(boundaries=lambda _: traced)
    return score_layers(segmenter, [LabelledScan(np.zeros((150, 20)), drawn, np.zeros(20))])


def test_a_shift_of_two_pixels():
    scores = score(Boundaries(np.arange(20.0), ROWS + 2, ROWS))
    assert (scores.mean_error_px, scores.traced_share) == (2, 1)
    assert scores.boundary_error_px["GCL_IPL"] is None
    assert scores.layers["NFL"].dice == pytest.approx(0.8)
    assert scores.layers["GCL+IPL"].dice == pytest.approx(0.9)


def test_tracing_nothing_scores_badly():
    scores = score(Boundaries.absent())
    assert scores.traced_share == 0
    assert scores.mean_error_px > 50
