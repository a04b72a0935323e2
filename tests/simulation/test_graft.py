from dataclasses import replace

import numpy as np
import pytest

from octdr.anatomy import Boundary, Lesion
from octdr.simulation import simulate
from octdr.simulation.disease import early_membrane, small_cysts, small_drusen
from octdr.simulation.graft import can_graft, graft

HOST = simulate(0)


def test_without_a_disease_the_scan_is_unchanged():
    same = graft(HOST, lambda *_: None, np.random.default_rng(0))
    assert np.abs(same.pixels.astype(int) - HOST.pixels).max() <= 1
    assert not same.lesions.any()


def test_grafted_cysts_are_dark_and_keep_the_speckle():
    grafted = graft(HOST, small_cysts, np.random.default_rng(1))
    inside = grafted.lesions == 1 + Lesion.CYST
    assert grafted.pixels[inside].mean() < HOST.pixels[inside].mean() - 20
    steps = [np.diff(s.pixels.astype(int), axis=1)[inside[:, 1:]] for s in (HOST, grafted)]
    assert np.corrcoef(*steps)[0, 1] > 0.6


def test_grafted_drusen_lift_the_bands_and_their_labels_but_not_bm():
    grafted = graft(HOST, small_drusen, np.random.default_rng(0))
    lift = HOST.boundaries - grafted.boundaries
    assert lift[Boundary.BM] == pytest.approx(0, abs=1e-3)
    columns = np.flatnonzero(lift[Boundary.MZ_EZ] > 2)
    rows = grafted.boundaries[Boundary.MZ_EZ, columns].astype(int) + np.arange(-3, 5)[:, None]
    assert np.diff(grafted.pixels[rows, columns].mean(axis=1)).argmax() in (2, 3, 4)


def test_a_scan_with_a_boundary_missing_takes_no_graft():
    boundaries = HOST.boundaries.copy()
    boundaries[Boundary.GCL_IPL] = np.nan
    assert can_graft(HOST)
    assert not can_graft(replace(HOST, boundaries=boundaries))


def test_a_grafted_membrane_is_a_bright_line_over_the_folds_and_spares_the_pit():
    grafted = graft(HOST, early_membrane, np.random.default_rng(0))
    ilm, pit = grafted.boundaries[Boundary.ILM], round(HOST.fovea_column)
    assert ilm[pit] == pytest.approx(HOST.boundaries[Boundary.ILM, pit], abs=1)
    above = np.arange(len(HOST.pixels))[:, None] < ilm - 2
    assert (grafted.pixels[above] > HOST.pixels[above].max()).sum() > 20
