import numpy as np
import pytest

from octdr.anatomy import Layer
from octdr.classification.features import FEATURE_COUNT, SIZES, columns_of, feature_vector
from octdr.markers import Marker, measure
from octdr.markers.lesions import lesion_markers
from octdr.markers.macula import Macula
from octdr.markers.profile import BANDS, profile_markers
from octdr.simulation import Condition, simulate


@pytest.fixture(scope="module")
def traced(bundle):
    return {c: bundle.network_segmenter.segment(simulate(3, c).pixels) for c in Condition}


@pytest.mark.parametrize("condition", Condition)
def test_every_marker_is_finite_though_layers_vanish(traced, condition):
    markers = measure(traced[condition])
    assert {m: markers.of(m).shape for m in Marker} == {m: (12, SIZES[m]) for m in Marker}
    features = feature_vector(markers)
    assert features.shape == (FEATURE_COUNT,)
    assert np.isfinite(features).all()
    assert (features[columns_of(Layer.EZ, Marker.REFLECTIVITY)] == markers.reflectivity[8]).all()


def test_thickness_in_rows_is_the_simulated_thickness(traced):
    scan = simulate(3)
    near = np.abs(np.arange(512) - scan.fovea_column) * scan.lateral_um < 2500
    truth = np.diff(scan.boundaries[:, near], axis=0).mean(axis=1)
    assert measure(traced[Condition.HEALTHY]).thickness_px == pytest.approx(truth, abs=1)


def test_oedema_thickens_the_retina_and_a_hole_thins_it(traced):
    retina = list(BANDS).index("retina")
    extremes = {c: profile_markers(Macula.of(s))["extremes"][retina] for c, s in traced.items()}
    assert extremes[Condition.OEDEMA][1] > extremes[Condition.HEALTHY][1] + 0.1
    assert extremes[Condition.HOLE][0] < extremes[Condition.HEALTHY][0] - 0.5


@pytest.mark.parametrize(
    ("condition", "lesion"),
    [(Condition.OEDEMA, 0), (Condition.DETACHMENT, 2), (Condition.DRUSEN, 3)],
)
def test_each_disease_shows_its_lesion(traced, condition, lesion):
    diseased, healthy = (
        lesion_markers(Macula.of(traced[c])) for c in (condition, Condition.HEALTHY)
    )
    assert diseased["lesions"][lesion, 0] > healthy["lesions"][lesion, 0] + 2
