import numpy as np
import pytest

from octdr.markers.percentiles import describe

X = np.arange(-1040, 1041, 20.0)


def test_they_are_the_percentiles_of_the_bin_means():
    values = np.random.default_rng(0).normal(size=(3, len(X)))
    expected = np.percentile(values.reshape(3, -1, 5).mean(axis=2), range(10, 100, 10), axis=1).T
    assert describe(values, X) == pytest.approx(expected)
    assert describe(values[:, ::-1], X) == pytest.approx(expected)
