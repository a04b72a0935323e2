import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.anatomy import ColumnKind
from octdr.evaluation.layers import score_layers
from octdr.simulation import Condition, Scanner, random_eye, random_scan, scan_eye, simulate
from octdr.simulation.clutter import random_picture
from octdr.training.drawn import read_drawn_scans

SCANNERS = {
    "2 µm, 3 mm": Scanner(width=512, height=1024, axial_um=2, lateral_um=5.9),
    "7 µm, 12 mm": Scanner(width=1024, height=280, axial_um=7, lateral_um=11.7),
    "200 columns": Scanner(width=200, height=1024, axial_um=1.95, lateral_um=30),
    "heavy speckle": Scanner(tissue_noise=0.18, background_noise=0.12),
}


@pytest.fixture(scope="module")
def segmenter(bundle):
    return bundle.network_segmenter


@pytest.mark.parametrize("scanner", SCANNERS.values(), ids=SCANNERS)
def test_simulated_boundaries_are_found_on_any_scanner(segmenter, scanner):
    scores = score_layers(segmenter, [simulate(seed, scanner=scanner) for seed in range(3)])
    assert scores.mean_error_px * scanner.axial_um < 4
    assert scores.traced_share > 0.95


@pytest.mark.parametrize("condition", Condition)
def test_the_fovea_is_found_off_centre_in_disease_too(segmenter, condition):
    misses = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        scan = scan_eye(random_eye(rng), Scanner(), rng, condition, aim_um=(700, 0))
        misses.append(abs(segmenter.segment(scan.pixels).fovea_column - scan.fovea_column))
    assert np.median(misses) * scan.lateral_um < 120


def test_the_disc_and_padding_are_null(segmenter):
    rng = np.random.default_rng(0)
    scan = scan_eye(random_eye(rng, nasal_angle=0), Scanner(width=1000), rng)
    scan.pixels[:, :80] = 255
    present = segmenter.boundaries(scan.pixels).at(np.arange(1000.0)).present
    assert not present[:70].any()
    assert present[scan.column_kinds == ColumnKind.DISC].mean() < 0.15
    assert present[120:750].all()


@given(seed=st.integers(0, 10_000))
def test_boundaries_never_cross_or_leave_the_image(segmenter, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(30, 300, 2))
    pixels = random_scan(rng).pixels if seed % 3 else random_picture(rng, shape)
    boundaries = segmenter.boundaries(pixels)
    rows, confidence = (c[:, boundaries.present] for c in (boundaries.rows, boundaries.confidence))
    assert (np.diff(rows, axis=0) >= 0).all()
    assert ((rows >= -0.5) & (rows <= len(pixels))).all()
    assert ((confidence >= 0) & (confidence <= 1)).all()


@pytest.mark.parametrize(("pattern", "limit"), [("duke_0[678]_*", 1.15), ("nr206_*", 0.9)])
def test_real_scans_that_were_not_trained_on(segmenter, real_data, pattern, limit):
    """The limits guard against getting worse. NR206's goal, 0.75 px, is not met."""
    scores = score_layers(segmenter, read_drawn_scans(real_data / "layers", pattern).values())
    assert scores.mean_error_px <= limit
    assert scores.traced_share > 0.99
