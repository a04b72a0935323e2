import numpy as np
import pytest

from octdr.anatomy import MACULA_RADIUS_UM, Layer
from octdr.markers.macula import Macula, band_means, deciles, normalise
from octdr.simulation import simulate


def test_band_means_share_edge_rows_by_area():
    column = np.array([[0.0], [10], [20], [40]])
    tops, bottoms = np.array([[0.5], [1.0], [2.0]]), np.array([[2.5], [3.0], [2.0]])
    assert band_means(column, tops, bottoms)[:, 0] == pytest.approx([15, 22.5, 20])


@pytest.mark.parametrize(("black", "gain"), [(0, 200), (35, 90)])
def test_the_vitreous_is_0_and_the_rpe_1000_whatever_the_tone(black, gain):
    image = black + gain * np.repeat([0, 0.4, 1, 0.6], [20, 44, 4, 10])[:, None] * np.ones(30)
    rows = (19.5 + 4 * np.arange(13))[:, None] * np.ones(30)
    reflectivity, layers = normalise(image, rows)
    assert reflectivity[[5, 30, 65], 0] == pytest.approx([0, 400, 1000])
    assert layers[:, 0] == pytest.approx([400] * 11 + [1000])


def test_the_region_is_centred_on_the_fovea_and_its_layers_look_as_they_should(bundle):
    macula = Macula.of(bundle.network_segmenter.segment(simulate(1).pixels))
    assert macula.x_um[[0, -1]] == pytest.approx([-MACULA_RADIUS_UM, MACULA_RADIUS_UM], abs=30)
    assert macula.ruler_axial_um == pytest.approx(3.9, rel=0.15)
    layers = (np.arange(len(macula.reflectivity))[:, None, None] >= macula.first_rows).sum(1) - 1
    means = {layer: macula.reflectivity[layers == layer].mean() for layer in Layer}
    assert means[Layer.ONL] < means[Layer.INL] < means[Layer.IPL] < means[Layer.RPE]


def test_deciles_are_the_percentiles_of_the_bin_means():
    x = np.arange(-1040, 1041, 20.0)
    values = np.random.default_rng(0).normal(size=(3, len(x)))
    expected = np.percentile(values.reshape(3, -1, 5).mean(axis=2), range(10, 100, 10), axis=1).T
    assert deciles(values, x) == pytest.approx(expected)
    assert deciles(values[:, ::-1], x) == pytest.approx(expected)
