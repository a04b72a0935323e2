from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from octdr.anatomy import Boundary, Lesion
from octdr.bundle import Part
from octdr.labelled import UNSURE
from octdr.segmentation.tracer import NetworkSegmenter
from octdr.segmentation.window import paired
from octdr.simulation import Condition, simulate
from octdr.training.manifest import Diagnosis, Entry
from octdr.training.segmenter import augment, examples
from octdr.training.segmenter.model_labels import (
    RealScans,
    is_negative,
    model_label,
    real_scans,
    with_lesions,
)
from octdr.training.views import as_jpeg, resized
from tests.scans import encode


def test_augmented_labels_still_lie_on_the_images_edges():
    rng, scan = np.random.default_rng(0), simulate(0)
    profiles = []
    for _ in range(20):
        example = examples.tracer_example(examples.random_patch(scan, rng), rng)
        columns = np.flatnonzero(~np.isnan(example.rows[Boundary.MZ_EZ]))
        rows = (
            np.floor(example.rows[Boundary.MZ_EZ, columns]).astype(int) + np.arange(-2, 4)[:, None]
        )
        profiles.append(example.image[rows, 2 * columns].mean(axis=1))
    assert np.diff(np.mean(profiles, axis=0)).argmax() == 2


def test_a_turned_scan_keeps_its_labels_on_the_image():
    rng, scan = np.random.default_rng(0), simulate(0)
    for _ in range(5):
        turned = augment.turned(scan, rng)
        columns = np.flatnonzero(~np.isnan(turned.boundaries[Boundary.MZ_EZ]))
        rows = turned.boundaries[Boundary.MZ_EZ, columns].astype(int) + np.arange(-2, 4)[:, None]
        assert np.diff(turned.pixels[rows, columns].mean(axis=1)).argmax() == 2
        inner = turned.boundaries[Boundary.INL_OPL] - turned.boundaries[Boundary.ILM]
        assert np.nanargmin(inner) == pytest.approx(turned.fovea_column, abs=15)


def test_overlays_are_marked_where_they_were_drawn(monkeypatch):
    monkeypatch.setattr(augment, "with_overlay", lambda view, opacity, _: view + 255 * opacity)
    rng, scan = np.random.default_rng(0), simulate(0)
    batch = [examples.tracer_example(examples.random_patch(scan, rng), rng) for _ in range(30)]
    cells = np.concatenate([paired(example.image) for example in batch])
    overlaid = np.concatenate([example.overlaid for example in batch])
    ridges, marks = cells[2:-2] - (cells[:-4] + cells[4:]) / 2, overlaid[2:-2]
    assert ridges[marks == 1].mean() > 0.7
    assert abs(ridges[marks == 0].mean()) < 0.1


def test_model_labels_are_close_to_the_truth_and_refused_for_noise(bundle):
    scan = simulate(0)
    labelled = model_label(scan.pixels, bundle.network_segmenter)
    assert np.nanmean(np.abs(labelled.boundaries - scan.boundaries)) < 0.7
    assert np.isnan(labelled.boundaries).mean() < 0.1
    noise = np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8)
    assert model_label(noise, bundle.network_segmenter) is None


def test_model_labelled_lesions_lie_on_the_true_ones(bundle):
    scan = simulate(3, Condition.DETACHMENT)
    lesions = model_label(scan.pixels, bundle.network_segmenter).lesions
    found, true = (labels == 1 + Lesion.SUBRETINAL_FLUID for labels in (lesions, scan.lesions))
    assert true[found].mean() > 0.9
    assert (found | (lesions == UNSURE))[true].mean() > 0.9


def test_a_drawn_mask_is_kept_whole_and_told_to_be_subretinal(bundle):
    scan = simulate(3, Condition.DETACHMENT)
    fluid = scan.lesions == 1 + Lesion.SUBRETINAL_FLUID
    drawn = replace(scan, lesions=fluid * np.uint8(1 + Lesion.CYST))
    lesions = with_lesions(drawn, bundle.network_segmenter).lesions
    np.testing.assert_array_equal(lesions == 1 + Lesion.SUBRETINAL_FLUID, fluid)


def test_only_half_of_the_healthy_patients_are_negatives():
    def share(diagnosis):
        return np.mean([is_negative(Entry(Path(), f"p{n}", diagnosis)) for n in range(200)])

    assert share(Diagnosis.NO_DR) == pytest.approx(0.5, abs=0.1)
    assert share(Diagnosis.DR) == share(Diagnosis.UNKNOWN) == 0


def test_copies_of_test_scans_and_unreadable_files_are_not_trained_on(bundle, tmp_path):
    test, other = simulate(0).pixels, simulate(1).pixels
    (tmp_path / "copy").write_bytes(encode(as_jpeg(resized(test, 1.5, 1.2), 80)))
    (tmp_path / "other").write_bytes(encode(other))
    entries = [Entry(tmp_path / name, name, Diagnosis.DR) for name in ("copy", "other", "missing")]
    (kept,) = real_scans([], entries, [test], bundle.network_segmenter).others
    np.testing.assert_array_equal(kept.pixels, other)


def test_training_exports_networks_that_serve_and_resumes_from_its_checkpoints(bundle, tmp_path):
    pytest.importorskip("torch", reason="needs the segmenter extra")
    from octdr.training.segmenter import unet
    from octdr.training.segmenter.recipes import train_networks

    scans, start = RealScans([simulate(0)], [], []), [Part.LOCATOR, Part.TRACER]
    arguments = scans, *(bundle.parts[part] for part in start), tmp_path, 0
    networks = train_networks(*arguments)
    traced = NetworkSegmenter(*networks).segment(simulate(2).pixels)
    assert traced.lesions.shape == (len(Lesion), *traced.cells.shape[::-1])
    assert traced.overview.kinds[0].mean() > 0.9

    written = (tmp_path / "tracer.pt").stat().st_mtime_ns
    assert train_networks(*arguments) == networks
    assert (tmp_path / "tracer.pt").stat().st_mtime_ns == written

    reloaded = unet.new_tracer()
    unet.start_from(reloaded, networks[1])
    assert unet.export(reloaded) == networks[1]
