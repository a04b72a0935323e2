from dataclasses import replace

import numpy as np
import pytest

from octdr.anatomy import Layer
from octdr.classification.features import PAPER, RETINA, frame_features
from octdr.markers import Marker, measure
from octdr.markers.macula import Macula
from octdr.simulation import Condition, simulate


@pytest.fixture(scope="module")
def traced(bundle):
    return {c: bundle.network_segmenter.segment(simulate(3, c).pixels) for c in Condition}


def blocks_of(segmentation):
    features = frame_features(measure(Macula.of(segmentation)), {})
    return {name: features[name] for name in features.dtype.names}


@pytest.mark.parametrize("condition", Condition)
def test_every_marker_is_finite_though_layers_vanish(traced, condition):
    markers = measure(Macula.of(traced[condition]))
    assert [getattr(markers, m).shape for m in Marker] == [(12, 9), (12, 18), (12, 13), (12, 9)]
    blocks = blocks_of(traced[condition])
    assert list(blocks) == PAPER + RETINA
    assert all(np.isfinite(values).all() for values in blocks.values())
    assert (blocks["EZ.reflectivity"] == markers.reflectivity[Layer.EZ]).all()


def test_motion_that_moves_all_the_layers_together_changes_no_marker(traced):
    still = traced[Condition.EARLY_DR]
    shift = 3 * np.sin(np.arange(len(still.window.tops)) / 10)
    window = replace(still.window, tops=still.window.tops + shift)
    rows = window.to_image(still.window.from_image(still.boundaries.rows))
    moved = replace(still, window=window, boundaries=replace(still.boundaries, rows=rows))
    before, after = blocks_of(still), blocks_of(moved)
    for name, values in before.items():
        assert after[name] == pytest.approx(values, abs=1e-3, rel=1e-3), name


def test_thickness_in_rows_is_the_simulated_thickness(traced):
    scan = simulate(3)
    near = np.abs(np.arange(512) - scan.fovea_column) * scan.lateral_um < 2500
    truth = np.diff(scan.boundaries[:, near], axis=0).mean(axis=1)
    assert measure(Macula.of(traced[Condition.HEALTHY])).thickness_px == pytest.approx(truth, abs=1)


def test_oedema_thickens_the_retina_and_a_hole_thins_it(traced):
    extremes = {c: blocks_of(s)["retina.extremes"] for c, s in traced.items()}
    assert extremes[Condition.OEDEMA][1] > extremes[Condition.HEALTHY][1] + 0.1
    assert extremes[Condition.HOLE][0] < extremes[Condition.HEALTHY][0] - 0.5


@pytest.mark.parametrize(
    ("condition", "lesion"),
    [
        (Condition.OEDEMA, "cyst"),
        (Condition.DETACHMENT, "subretinal_fluid"),
        (Condition.DRUSEN, "deposit"),
    ],
)
def test_each_disease_shows_its_lesion(traced, condition, lesion):
    diseased, healthy = (blocks_of(traced[c]) for c in (condition, Condition.HEALTHY))
    assert diseased[f"{lesion}.extent"][0] > healthy[f"{lesion}.extent"][0] + 2
