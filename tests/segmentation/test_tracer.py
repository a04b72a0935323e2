from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter

from octdr.anatomy import ColumnKind, Lesion
from octdr.evaluation.layers import fluid_dice, score_layers
from octdr.simulation import Condition, Scanner, random_eye, random_scan, scan_eye, simulate
from octdr.simulation.clutter import random_fundus, random_picture
from octdr.simulation.disease import small_cysts, small_drusen
from octdr.simulation.eye import aged, myopic
from octdr.training.drawn import read_drawn_scans
from octdr.training.segmenter.augment import turned
from octdr.training.views import with_lines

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


@pytest.mark.parametrize(("grey", "dash", "shift"), [(255, 4, 0), (255, 0, 3), (0, 0, 3)])
def test_drawn_lines_mislead_no_boundary_and_are_inpainted(segmenter, grey, dash, shift):
    scan = simulate(0)
    curves = scan.boundaries[[0, 1, 3, 4, 5, 8]] + shift
    lined = replace(scan, pixels=with_lines(scan.pixels, curves, dash, grey=grey))
    assert score_layers(segmenter, [lined]).mean_error_px < 0.7
    traced, clean = segmenter.segment(lined.pixels), scan.pixels.astype(float)
    left, drawn = (np.square(pixels - clean).sum() for pixels in (traced.cleaned, lined.pixels))
    assert left < 0.2 * drawn
    assert not traced.has_overlay


def test_a_grainy_or_sharpened_scan_has_no_overlay(segmenter):
    sharpened = Image.fromarray(simulate(0).pixels).filter(ImageFilter.UnsharpMask())
    grainy = simulate(1, Condition.EARLY_DR, SCANNERS["heavy speckle"]).pixels
    for pixels in (np.asarray(sharpened), grainy, simulate(2, Condition.MEMBRANE).pixels):
        assert segmenter.segment(pixels).cleaned is None


def test_a_turned_scan_is_traced(segmenter):
    rng = np.random.default_rng(0)
    scores = score_layers(segmenter, [turned(simulate(seed), rng) for seed in range(4)])
    assert scores.mean_error_px < 0.7
    assert scores.traced_share > 0.95


@pytest.mark.parametrize("change", [myopic, aged])
@pytest.mark.parametrize("y_um", [0, 1200, 2600])
def test_a_healthy_eye_has_no_lesion_on_or_off_the_fovea(segmenter, change, y_um):
    rng = np.random.default_rng(y_um)
    scan = scan_eye(change(random_eye(rng), rng), Scanner(), rng, aim_um=(0, y_um))
    assert (segmenter.segment(scan.pixels).lesions > 0.5).sum() < 5


def test_small_drusen_are_outlined_in_part(segmenter):
    found = []
    for rng in map(np.random.default_rng, range(4)):
        scan = scan_eye(random_eye(rng), Scanner(), rng, edits=[small_drusen])
        traced = segmenter.segment(scan.pixels)
        maps = traced.window.maps_to_image(traced.lesions, scan.pixels.shape)
        found.extend(maps[Lesion.DEPOSIT][scan.lesions == 1 + Lesion.DEPOSIT] > 0.5)
    assert np.mean(found) > 0.35


def test_small_cysts_are_found(segmenter):
    found = []
    for rng in map(np.random.default_rng, range(6)):
        scan = scan_eye(random_eye(rng), Scanner(), rng, edits=[small_cysts])
        traced = segmenter.segment(scan.pixels)
        maps = traced.window.maps_to_image(traced.lesions, scan.pixels.shape)
        found.extend(maps[Lesion.CYST][scan.lesions == 1 + Lesion.CYST] > 0.5)
    assert np.mean(found) > 0.5


def test_a_fundus_is_no_retina(segmenter):
    rng = np.random.default_rng(0)
    for _ in range(10):
        assert segmenter.locate(random_fundus(rng, (400, 400))).share(ColumnKind.NOTHING) > 0.9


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


def test_fluid_in_patients_who_were_not_trained_on(segmenter, real_data):
    """The limit guards against getting worse. The goal, 0.72, is not met."""
    scans = read_drawn_scans(real_data / "layers", "duke_0[678]_*", real_data / "fluid")
    assert fluid_dice(segmenter, scans.values()) > 0.69
