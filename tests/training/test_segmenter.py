import numpy as np
import pytest

from octdr.anatomy import Boundary
from octdr.segmentation.network import NetworkSegmenter
from octdr.simulation import simulate
from octdr.training.segmenter import examples
from octdr.training.segmenter.self_training import model_label, without_copies
from octdr.training.views import as_jpeg, resized


def test_augmented_labels_still_lie_on_the_images_edges():
    rng, scan = np.random.default_rng(0), simulate(0)
    profiles = []
    for _ in range(20):
        example = examples.tracer_example(examples.random_crop(scan, rng), rng)
        columns = np.flatnonzero(~np.isnan(example.rows[Boundary.MZ_EZ]))
        rows = (
            np.floor(example.rows[Boundary.MZ_EZ, columns]).astype(int) + np.arange(-2, 4)[:, None]
        )
        profiles.append(example.image[rows, 2 * columns].mean(axis=1))
    assert np.diff(np.mean(profiles, axis=0)).argmax() == 2


def test_model_labels_are_close_to_the_truth_and_refused_for_noise(bundle):
    scan = simulate(0)
    labelled = model_label(scan.pixels, bundle.network_segmenter)
    assert np.nanmean(np.abs(labelled.boundaries - scan.boundaries)) < 0.7
    assert np.isnan(labelled.boundaries).mean() < 0.1
    noise = np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8)
    assert model_label(noise, bundle.network_segmenter) is None


def test_copies_of_test_scans_are_not_trained_on():
    test, other = simulate(0).pixels, simulate(1).pixels
    kept = list(without_copies([as_jpeg(resized(test, 1.5, 1.2), 80), other], [test]))
    assert len(kept) == 1
    assert kept[0] is other


def test_training_exports_networks_that_serve_and_resumes_from_its_checkpoints(tmp_path):
    pytest.importorskip("torch", reason="needs the segmenter extra")
    from octdr.training.segmenter.rounds import train_networks
    from octdr.training.segmenter.scans import RealScans

    scans = RealScans([simulate(0)], [simulate(1).pixels])
    networks = train_networks(scans, tmp_path, effort=0)
    assert np.isfinite(NetworkSegmenter(*networks).locate(simulate(2).pixels).surface).all()
    written = (tmp_path / "tracer3.pt").stat().st_mtime_ns
    assert train_networks(scans, tmp_path, effort=0) == networks
    assert (tmp_path / "tracer3.pt").stat().st_mtime_ns == written
