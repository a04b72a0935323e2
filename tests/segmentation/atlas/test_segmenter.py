import cv2
import numpy as np
import pytest

from octdr.evaluation.layers import score_layers
from octdr.segmentation.atlas import AtlasSegmenter
from octdr.simulation import Condition, Scanner, simulate
from octdr.training.drawn import read_drawn_scans


@pytest.fixture(scope="module")
def segmenter(database):
    return AtlasSegmenter(database)


def trace(segmenter, pixels):
    return segmenter.boundaries(pixels).at(np.arange(pixels.shape[1], dtype=float))


@pytest.mark.parametrize(
    "scanner",
    [
        Scanner(),
        Scanner(width=1400, lateral_um=4.3, axial_um=1.6, height=1200),
        Scanner(width=201, lateral_um=30, axial_um=6, height=301),
        Scanner(tissue_noise=0.16, background_noise=0.1, gamma=1.5),
    ],
)
def test_a_healthy_eye_is_traced_in_order_on_any_scanner(segmenter, scanner):
    scan = simulate(2, scanner=scanner)
    found = trace(segmenter, scan.pixels)
    assert np.abs(found.rows - scan.boundaries).mean() * scanner.axial_um < 4
    assert (np.diff(found.rows, axis=0) >= 0).all()
    assert 0.6 < found.confidence.mean() <= found.confidence.max() <= 1


def test_a_mirror_image_gives_mirrored_curves(segmenter, healthy):
    rows, mirrored = (trace(segmenter, p).rows for p in (healthy.pixels, healthy.pixels[:, ::-1]))
    assert np.abs(rows - mirrored[:, ::-1]).mean() < 0.1


def test_a_white_wedge_changes_little(segmenter, healthy):
    wedged = cv2.fillPoly(healthy.pixels.copy(), [np.array([[0, 0], [511, 0], [511, 70]])], 255)
    assert np.abs(trace(segmenter, wedged).rows - healthy.boundaries).mean() < 1


def test_a_blank_margin_has_no_curves(segmenter, healthy):
    found = trace(segmenter, np.pad(healthy.pixels, ((0, 0), (120, 0))))
    assert not found.present[:110].any()
    assert np.abs(found.rows[:, 140:] - healthy.boundaries[:, 20:]).mean() < 1.2


def test_confidence_is_low_where_disease_misleads_the_model(segmenter):
    scans = [simulate(seed, Condition.DETACHMENT) for seed in range(4)]
    found = [trace(segmenter, scan.pixels) for scan in scans]
    error = np.abs([one.rows - scan.boundaries for one, scan in zip(found, scans, strict=True)])
    confidence = np.array([one.confidence for one in found])
    assert confidence[error > 5].mean() < 0.4 < confidence[error < 1].mean()


def test_an_upside_down_scan_shows_no_retina(segmenter, healthy):
    assert not segmenter.boundaries(healthy.pixels[::-1]).present.any()


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (32, 32), (33, 5001), (5001, 33), (496, 512)])
@pytest.mark.parametrize("greys", [(0, 1), (255, 256), (0, 256)], ids=["black", "white", "noise"])
def test_images_without_a_retina_have_no_curves(segmenter, shape, greys):
    pixels = np.random.default_rng(0).integers(*greys, shape, np.uint8)
    assert not segmenter.boundaries(pixels).present.any()


def test_real_healthy_scans_are_traced_within_the_target(segmenter, real_data):
    scores = score_layers(segmenter, read_drawn_scans(real_data / "layers", "nr206_*").values())
    assert scores.traced_share > 0.98
    assert scores.mean_error_px <= 1.7
