import itertools

import numpy as np
import pytest

from octdr.segmentation.atlas.registration import (
    MIDDLE,
    approximations,
    best_path,
    find_outline,
    match_columns,
    register,
    rising_edges,
    sample_rows,
)
from octdr.segmentation.atlas.shapes import BM_ROW, COLUMNS
from octdr.segmentation.curves import resample
from octdr.segmentation.window import spread_over
from octdr.simulation import Scanner, simulate

X = np.arange(COLUMNS)


def test_each_plane_spreads_an_impulse_by_the_wavelets_variance():
    impulse = np.zeros((201, 1), np.float32)
    impulse[100] = 1
    planes = approximations(impulse, 4)[..., 0]
    np.testing.assert_allclose(planes @ (np.arange(201) - 100) ** 2, [1, 5, 21, 85], rtol=1e-5)


def test_a_step_outweighs_a_brighter_thin_line():
    column = np.zeros((200, 1), np.float32)
    column[50], column[120:] = 2, 1
    assert rising_edges(column, range(1)).argmax() < 51
    assert rising_edges(column, range(4)).argmax() in (119, 120)


def test_a_falling_edge_is_not_a_rising_one():
    column = (np.arange(60) < 30).astype(np.float32)[:, None]
    assert not rising_edges(column, range(3)).any()


def test_the_path_is_the_best_of_all_paths():
    score = np.random.default_rng(3).random((5, 5))
    score /= np.median(score.max(axis=0))

    def total(path):
        return score[path, range(5)].sum() - 0.1 * (np.diff(path) ** 2).sum()

    best = max(itertools.product(range(5), repeat=5), key=total)
    assert best != tuple(score.argmax(axis=0))
    assert tuple(best_path(score, 0.1)) == best


def test_rows_are_sampled_column_by_column():
    image = np.array([[0, 10], [2, 30]], np.float32)
    rows = np.array([[0.5, 0.25], [9, -9]])
    np.testing.assert_allclose(sample_rows(image, rows), [[1, 15], [2, 10]])


@pytest.mark.parametrize(
    "scanner",
    [
        Scanner(),
        Scanner(axial_um=2, height=1000),
        Scanner(axial_um=7, height=260),
        Scanner(tissue_noise=0.18, background_noise=0.12, black=0.2),
    ],
)
@pytest.mark.parametrize("seed", [1, 2])
def test_both_borders_are_found_at_any_scale(seed, scanner):
    scan = simulate(seed, scanner=scanner)
    outline = find_outline(scan.pixels)
    truth = resample(scan.boundaries[[0, -1]], spread_over(-0.5, scanner.width - 0.5, COLUMNS))
    error_um = np.abs(outline - truth).mean(axis=1) * scanner.axial_um
    assert (error_um < 6).all()


@pytest.mark.parametrize(("fovea", "ratio"), [(127.5, 1), (80, 0.7), (170, 1.5)])
def test_a_known_shift_and_stretch_are_recovered(database, fovea, ratio):
    thickness = 0.6 * resample(database.thickness, MIDDLE + ratio * (X - fovea))
    columns = match_columns(thickness, database.thickness)
    assert np.interp(MIDDLE, columns, X) == pytest.approx(fovea, abs=1)
    assert columns[1] - columns[0] == pytest.approx(ratio, rel=0.06)


def test_the_mean_retina_lands_on_a_curved_outline_and_back(database):
    bm = 300 + 0.2 * X - 0.002 * (X - 100) ** 2
    outline = np.stack([bm - 0.7 * database.thickness, bm])
    registration = register(outline, database.thickness)
    in_frame = BM_ROW - np.outer([1, 0], database.thickness)
    in_image = registration.to_image(in_frame)
    np.testing.assert_allclose(in_image, outline, atol=0.4)
    np.testing.assert_allclose(registration.from_image(in_image), in_frame, atol=1e-6)


def test_brightness_and_contrast_do_not_reach_the_aligned_image(database, healthy):
    registration = register(find_outline(healthy.pixels), database.thickness)
    greys = registration.align(healthy.pixels).astype(int)
    assert np.ptp(greys) > 40
    assert np.abs(greys - registration.align(healthy.pixels // 2 + 60)).max() <= 1
