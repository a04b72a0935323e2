from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from octdr.anatomy import Boundary, Lesion
from octdr.evaluation.layers import fluid_dice, score_layers
from octdr.labelled import LabelledScan
from octdr.segmentation.boundaries import Boundaries
from octdr.simulation import Condition, simulate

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


def test_fluid_dice_is_pooled_over_the_scans_that_have_masks(bundle):
    scan = simulate(3, Condition.DETACHMENT)
    unmasked, wrong = replace(scan, lesions=None), replace(scan, lesions=0 * scan.lesions)
    assert (scan.lesions == 1 + Lesion.SUBRETINAL_FLUID).any()
    dice = fluid_dice(bundle.network_segmenter, [scan, unmasked])
    assert dice > 0.85
    assert fluid_dice(bundle.network_segmenter, [wrong]) == 0
    assert fluid_dice(bundle.network_segmenter, [scan, wrong]) == pytest.approx(
        dice * 2 / 3, abs=0.05
    )
