import numpy as np
import pytest

from octdr.anatomy import Boundary, Lesion
from octdr.simulation import Scanner
from octdr.simulation.volume import Oedema, Volume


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


@pytest.mark.parametrize("centre_um", [(0, 0), (900, 300), (-1200, -900)])
def test_oedema_has_its_fluid_where_it_says(centre_um):
    oedema = Oedema(centre_um, radius_um=700)
    volume = Volume(
        frames=21, height_um=3000, scanner=Scanner(width=360, height=256), oedema=oedema
    )
    points = []
    for frame in range(volume.frames):
        scan = volume.scan(frame)
        columns = np.flatnonzero((scan.lesions == 1 + Lesion.CYST).any(axis=0))
        y_um = (frame - volume.foveal_frame) * volume.frame_um
        points += [((column - scan.fovea_column) * scan.lateral_um, y_um) for column in columns]
    assert np.mean(points, axis=0) == pytest.approx(centre_um, abs=60)
    assert np.hypot(*np.transpose(points)).min() == pytest.approx(oedema.fluid_distance_um, abs=90)


def test_a_frame_is_the_same_each_time():
    np.testing.assert_array_equal(Volume(seed=4).scan(2).pixels, Volume(seed=4).scan(2).pixels)
