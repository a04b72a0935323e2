from dataclasses import replace

import numpy as np
import pytest

from octdr.anatomy import Boundary
from octdr.bundle import Part
from octdr.errors import DatasetError
from octdr.segmentation.atlas import AtlasSegmenter, ShapeDatabase
from octdr.segmentation.atlas.shapes import BM_ROW
from octdr.simulation import Scanner, simulate
from octdr.training.atlas import MAX_SCANS, build_database, simulated_database


@pytest.fixture(scope="module")
def scans():
    return [simulate(seed, scanner=Scanner(width=400 + 40 * seed)) for seed in range(4)]


def without(scan, boundaries=slice(None), columns=slice(None)):
    rows = scan.boundaries.copy()
    rows[boundaries, columns] = np.nan
    return replace(scan, boundaries=rows)


def error_on_a_new_eye(database):
    scan = simulate(9)
    found = AtlasSegmenter(database).boundaries(scan.pixels).at(np.arange(512.0))
    return np.abs(found.rows - scan.boundaries).mean()


def test_the_shipped_database_is_the_simulated_one(bundle):
    shipped = ShapeDatabase.from_bytes(bundle.parts[Part.ATLAS])
    built = simulated_database()
    assert len(built.greys) == 12
    np.testing.assert_allclose(built.boundaries, shipped.boundaries, atol=0.05)
    assert np.abs(built.greys.astype(int) - shipped.greys).mean() < 0.05


def test_scans_of_different_widths_share_one_outline_and_segment_a_new_eye(scans):
    database = build_database(scans)
    assert np.abs(database.boundaries[:, Boundary.BM] - BM_ROW).mean() < 0.3
    surfaces = database.boundaries[:, Boundary.ILM, 60:-60]
    assert np.abs(BM_ROW - surfaces - database.thickness[60:-60]).mean() < 0.5
    assert error_on_a_new_eye(database) < 1


def test_undrawn_boundaries_margins_and_gaps_are_filled(scans):
    undrawn = [
        Boundary.GCL_IPL,
        Boundary.ONL_ELM,
        Boundary.ELM_MZ,
        Boundary.EZ_OPR,
        Boundary.IZ_RPE,
    ]
    partial = [without(without(s, undrawn), columns=np.r_[:40, 100:110]) for s in scans]
    database = build_database(partial)
    assert (np.diff(database.boundaries, axis=1) >= 0).all()
    assert error_on_a_new_eye(database) < 1.2


def test_a_large_set_keeps_its_deepest_pits_and_stays_small(scans):
    flat = replace(scans[0], boundaries=np.tile(scans[0].boundaries[:, :1], 400))
    database = build_database([flat, *[scans[1]] * MAX_SCANS])
    assert len(database.greys) == MAX_SCANS
    assert (database.greys == database.greys[0]).all()
    assert len(database.to_bytes()) < 1_500_000


def test_no_scans_are_refused():
    with pytest.raises(DatasetError, match="no labelled scans"):
        build_database([])


def test_a_scan_without_a_required_boundary_is_named(scans):
    with pytest.raises(DatasetError, match="scan 2 has ILM, OPL_ONL, BM drawn together in 0"):
        build_database([scans[0], without(scans[1], Boundary.BM)])


@pytest.mark.parametrize("mistake", [lambda y: 496 - y, lambda y: y / 496, lambda y: y * 3.9])
def test_rows_from_the_bottom_or_in_other_units_are_refused(scans, mistake):
    with pytest.raises(DatasetError, match="counted down from the top row"):
        build_database([replace(scans[0], boundaries=mistake(scans[0].boundaries))])
