import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.anatomy import Boundary, ColumnKind, Lesion
from octdr.simulation import Condition, Scanner, random_scan, simulate
from octdr.simulation.tissue import _bands


@given(seed=st.integers(0, 10_000))
def test_boundaries_are_ordered_inside_the_image_and_only_on_retina(seed):
    scan = random_scan(np.random.default_rng(seed))
    retina = scan.column_kinds == ColumnKind.RETINA
    rows = scan.boundaries[:, retina]
    assert np.isnan(scan.boundaries[:, ~retina]).all()
    assert (np.diff(rows, axis=0) >= -1e-9).all()
    assert ((rows >= 0) & (rows <= len(scan.pixels) - 1)).all()


def test_a_seed_gives_one_scan():
    assert (simulate(5).pixels == simulate(5).pixels).all()
    assert (simulate(5).pixels != simulate(6).pixels).any()


def test_a_membrane_flattens_the_pit_and_is_no_outlined_lesion():
    healthy, membrane = simulate(3), simulate(3, Condition.MEMBRANE)
    before, after = (
        (scan.boundaries[Boundary.INL_OPL] - scan.boundaries[Boundary.ILM])[int(scan.fovea_column)]
        for scan in (healthy, membrane)
    )
    assert after > 2 * before
    assert not membrane.lesions.any()


def test_an_edge_pixel_is_shared_by_area():
    band = _bands(np.array([[1.25], [3.5]]), np.array([[1.0]]), 6)
    assert band[:, 0] == pytest.approx([0, 0.25, 1, 1, 0, 0])


def test_the_image_has_its_edge_where_the_label_says():
    scan = simulate(0, scanner=Scanner(tissue_noise=0, background_noise=0))
    steps = np.diff(scan.pixels.astype(float), axis=0)
    near = np.rint(scan.boundaries[Boundary.MZ_EZ]).astype(int) + np.arange(-2, 2)[:, None]
    edge = near[0] + np.take_along_axis(steps, near, axis=0).argmax(axis=0) + 0.5
    assert np.mean(edge - scan.boundaries[Boundary.MZ_EZ]) == pytest.approx(0, abs=0.2)


def test_a_healthy_retina_is_thinnest_at_the_fovea_and_has_no_lesion():
    scan = simulate(2)
    inner = scan.boundaries[Boundary.INL_OPL] - scan.boundaries[Boundary.ILM]
    assert inner.argmin() == pytest.approx(scan.fovea_column, abs=10)
    assert not scan.lesions.any()


@pytest.mark.parametrize(
    ("condition", "lesion"),
    [
        (Condition.EARLY_DR, Lesion.FOCUS),
        (Condition.OEDEMA, Lesion.CYST),
        (Condition.DETACHMENT, Lesion.SUBRETINAL_FLUID),
        (Condition.DRUSEN, Lesion.DEPOSIT),
    ],
)
def test_each_disease_labels_its_lesion(condition, lesion):
    assert (simulate(3, condition).lesions == 1 + lesion).any()
