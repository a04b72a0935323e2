import numpy as np
import pytest

from octdr.markers.cooccurrence import OFFSETS, find_cliques
from octdr.markers.gibbs import analytical_potentials, gibbs_energy


def cliques_of(grey, layers=1):
    grey = np.array(grey)
    return find_cliques(grey, 0 * grey, layers, levels=2)


def test_one_row_worked_out_on_paper():
    # 0 0 1 1 has the pairs 00, 01 and 11: f = [[1/3, 1/6], [1/6, 1/3]] and f(q) = 1/2.
    cliques = cliques_of([[0, 0, 1, 1]])
    across = analytical_potentials(cliques)[OFFSETS.index((0, 1)), 0]
    assert across == pytest.approx(np.array([[1, -1], [-1, 1]]) / 12)
    energy = gibbs_energy(cliques)[0]
    assert energy == pytest.approx([1 / 12, -1 / 12, 1 / 12, 0])
    equation_4 = 2 * (1 / 3) * (1 / 12) + 2 * (1 / 6) * (-1 / 12)
    assert energy[:3].mean() == pytest.approx(equation_4)


def test_a_chessboard_is_fully_predictable_in_every_direction():
    board = np.indices((41, 41)).sum(axis=0) % 2
    assert gibbs_energy(cliques_of(board)) == pytest.approx(0.25, abs=1e-3)


def test_independent_pixels_and_a_vanished_layer_have_no_energy():
    energy = gibbs_energy(cliques_of(np.random.default_rng(0).integers(0, 2, (200, 200)), 2))
    assert energy[0].mean() == pytest.approx(0, abs=1e-3)
    assert (energy[1] == 0).all()
