import numpy as np
import pytest

from octdr.anatomy import Boundary
from octdr.simulation.volume import Volume


def test_the_inner_layers_are_thinnest_at_the_off_centre_pit():
    volume = Volume(frames=9, fovea_um=(-700, 1500))
    scans = [volume.scan(frame) for frame in range(volume.frames)]
    inner = np.array([s.boundaries[Boundary.INL_OPL] - s.boundaries[Boundary.ILM] for s in scans])
    frame, column = np.unravel_index(np.nanargmin(inner[:, :400]), (9, 400))
    assert frame == volume.foveal_frame == 6
    assert column == pytest.approx(255.5 - 700 / volume.scanner.lateral_um, abs=6)
    assert scans[6].fovea_offset_um == 0


@pytest.mark.parametrize(("laterality", "nasal", "temporal"), [("R", -40, 40), ("L", 40, -40)])
def test_the_nerve_fibres_are_thicker_on_the_nasal_side(laterality, nasal, temporal):
    rows = Volume(frames=3, laterality=laterality).scan(1).boundaries
    fibres = rows[Boundary.NFL_GCL] - rows[Boundary.ILM]
    assert fibres[nasal] > 1.5 * fibres[temporal]


def test_a_frame_is_the_same_each_time():
    np.testing.assert_array_equal(Volume(seed=4).scan(2).pixels, Volume(seed=4).scan(2).pixels)
