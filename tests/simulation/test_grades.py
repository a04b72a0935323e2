import numpy as np
import pytest

from octdr.anatomy import Layer
from octdr.simulation import simulate
from octdr.simulation.grades import Stage, simulate_stage


@pytest.fixture(scope="module")
def scans():
    """One eye at each stage."""
    return [simulate_stage(3, stage) for stage in Stage]


@pytest.mark.parametrize(
    ("layer", "direction"), [(Layer.NFL, -1), (Layer.GCL, -1), (Layer.INL, 1), (Layer.OPL, 1)]
)
def test_a_layer_changes_further_at_each_stage(scans, layer, direction):
    thickness = [np.nanmean(np.diff(scan.boundaries, axis=0)[layer]) for scan in scans]
    assert (direction * np.diff(np.log(thickness)) > 0.05).all()


def test_only_the_last_stage_has_lesions(scans):
    assert [scan.lesions.any() for scan in scans] == [False, False, True]


def test_the_healthy_stage_is_the_simulators_healthy_eye(scans):
    assert (scans[0].pixels == simulate(3).pixels).all()
