import numpy as np
import pytest

from octdr.anatomy import Layer
from octdr.findings import FLUID
from octdr.options import Include, Options
from octdr.pipeline.thickness_map import EtdrsGrid, FundusGrid
from octdr.reading.raster import Raster
from octdr.simulation.volume import Oedema, Volume
from tests.dicoms import opt_dicom, to_bytes
from tests.reading.forms import tiff_stack
from tests.volumes import frames_of, volume_dataset

RIGHT = Volume(seed=1, fovea_um=(400, -750))
LEFT = Volume(seed=2, laterality="L", fovea_um=(-200, 120))
AXIS_UM = np.arange(-3200.0, 3201, 50) + 10
X, Y = np.meshgrid(AXIS_UM, AXIS_UM)
WIDTH, LATERAL_UM = 300, 10


def diagnose(pipeline, data, **options):
    return pipeline.diagnose(data, Options(include={Include.THICKNESS_MAP}, **options))


@pytest.mark.parametrize("volume", [RIGHT, LEFT], ids=["right", "left"])
def test_subfields_match_the_simulated_eye(pipeline, volume):
    mapped = diagnose(pipeline, to_bytes(volume_dataset(volume)), frame=0).thickness_map
    assert list(mapped.maps) == list(mapped.etdrs) == ["retina", *Layer.__members__]
    pit_um = np.multiply(mapped.fovea, (mapped.column_um, mapped.row_um))
    np.testing.assert_allclose(pit_um, np.add(volume.fovea_um, 3000), atol=130)

    axis_um = np.arange(-3000.0, 3000, 50)
    exact = np.array([volume.eye.thickness_um(axis_um, y).sum(axis=0) for y in axis_um])
    expected = EtdrsGrid(axis_um, axis_um, volume.laterality).means(exact).model_dump()
    measured = mapped.etdrs["retina"].model_dump(exclude_none=True)
    assert len(measured) >= 8
    assert measured == pytest.approx({name: expected[name] for name in measured}, abs=10)
    fibres = mapped.etdrs["NFL"]
    assert fibres.outer_nasal > 1.3 * fibres.outer_temporal


def test_a_subfield_beyond_the_raster_is_null(pipeline):
    mapped = diagnose(pipeline, to_bytes(volume_dataset(RIGHT))).thickness_map
    assert mapped.etdrs["retina"].outer_superior is None


def _without_positions():
    return to_bytes(volume_dataset(RIGHT, PerFrameFunctionalGroupsSequence=None))


def _drowned_in_noise():
    frames = frames_of(RIGHT)
    noise = np.random.default_rng(0).normal(40, 25, frames.shape)
    return opt_dicom((0.15 * frames + noise).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    ("build", "need"),
    [
        (lambda: opt_dicom(frames_of(RIGHT)[9]), "a volume"),
        (lambda: tiff_stack(frames_of(RIGHT)), "pixel sizes"),
        (_without_positions, "a raster"),
        (lambda: opt_dicom(frames_of(RIGHT), laterality=""), "the eye"),
        (lambda: opt_dicom(frames_of(RIGHT)[17:]), "the fovea"),
        (_drowned_in_noise, "the fovea"),
    ],
)
def test_without_a_map_a_note_says_what_is_missing(pipeline, build, need):
    result = diagnose(pipeline, build())
    (note,) = (note for note in result.quality.notes if note.code == "no_thickness_map")
    assert result.thickness_map is None
    assert need in note.advice


def test_radial_lines_that_are_tagged_as_parallel_give_no_map(pipeline):
    volume = Volume(frames=13)
    radial = np.stack([volume.scan(round(volume.foveal_frame)).pixels] * volume.frames)
    data = to_bytes(volume_dataset(volume, radial))
    result = pipeline.diagnose(data, Options(include={"thickness_map"}))
    assert result.thickness_map is None
    assert "no_thickness_map" in [note.code for note in result.quality.notes]


def test_a_blink_on_the_foveal_frame_leaves_the_grid_on_the_pit_and_is_noted(pipeline):
    frames = frames_of(RIGHT).copy()
    frames[round(RIGHT.foveal_frame)] = 0
    result = diagnose(pipeline, to_bytes(volume_dataset(RIGHT, frames)))
    pit_um = np.multiply(result.thickness_map.fovea, result.thickness_map.row_um)
    assert pit_um[1] == pytest.approx(RIGHT.fovea_um[1] + 3000, abs=130)
    assert "frames_unread" in [note.code for note in result.quality.notes]


def test_a_healthy_map_has_no_spike_and_normal_subfields_and_volumes(pipeline):
    volume = Volume()
    mapped = diagnose(pipeline, to_bytes(volume_dataset(volume))).thickness_map
    axis_um = np.arange(-3000.0, 3000, 50)
    exact = np.array([volume.eye.thickness_um(axis_um, y).sum(axis=0) for y in axis_um])
    assert np.nanmax(np.array(mapped.maps["retina"], float)) < exact.max() + 40
    within = np.hypot(*np.meshgrid(axis_um, axis_um)) < 3000
    assert mapped.macular_volume_mm3 == pytest.approx(exact[within].sum() * 50**2 / 1e9, rel=0.03)
    assert (set(mapped.against_normal.values()), mapped.fluid_volume_mm3) == ({"normal"}, 0)


def test_oedema_is_thick_where_it_lies_and_its_fluid_has_a_volume(pipeline):
    volume = Volume(1, oedema=Oedema((1000, 0), 900, 300))
    result = diagnose(pipeline, to_bytes(volume_dataset(volume)))
    mapped = result.thickness_map
    assert (mapped.against_normal["inner_nasal"], mapped.against_normal["inner_temporal"]) == (
        "thick",
        "normal",
    )
    areas_mm2 = [
        finding.area_mm2
        for frame in result.frames
        for finding in frame.findings
        if finding.code in FLUID
    ]
    assert 0 < mapped.fluid_volume_mm3 == pytest.approx(sum(areas_mm2) * 0.25, rel=0.01)


@pytest.mark.parametrize(("laterality", "sign"), [("R", 1), ("L", -1)])
def test_nasal_is_toward_the_other_eye_and_superior_is_up(laterality, sign):
    grid = EtdrsGrid(AXIS_UM, AXIS_UM, laterality)
    assert sign * grid.means(X).outer_nasal > 2000
    assert sign * grid.means(X).inner_temporal < -900
    assert grid.means(Y).outer_superior < -2000 < 2000 < grid.means(Y).outer_inferior


def test_each_ring_has_the_mean_radius_of_its_annulus():
    means = EtdrsGrid(AXIS_UM, AXIS_UM, "R").means(np.hypot(X, Y))
    expected = [
        2 / 3 * (b**3 - a**3) / (b**2 - a**2) for a, b in [(0, 500), (500, 1500), (1500, 3000)]
    ]
    assert [means.centre, means.inner_nasal, means.outer_inferior] == pytest.approx(
        expected, rel=0.01
    )


def test_a_subfield_that_is_mostly_unmeasured_is_null():
    means = EtdrsGrid(AXIS_UM, AXIS_UM, "R").means(np.where(Y > -2000, 300.0, np.nan))
    assert (means.outer_superior, means.inner_superior, means.outer_nasal) == (None, 300, 300)


@pytest.mark.parametrize("degrees", [0, 7, 90, 180, 270])
@pytest.mark.parametrize("gap_um", [-100, 10])
def test_a_slope_on_the_retina_comes_out_upright_however_it_was_scanned(degrees, gap_um):
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    starts = np.outer(np.arange(0, 3000 * np.sign(gap_um), gap_um), [-along[1], along[0]])
    grid = FundusGrid(Raster(starts, along), WIDTH, LATERAL_UM)
    lines = grid.lines(range(len(starts)))
    positions = np.array([[grid.position(f, c) for c in range(WIDTH)] for f in lines])
    maps = grid.resample(positions.transpose(2, 0, 1), lines)
    inside = ~np.isnan(maps[0])
    assert inside.mean() > 0.7
    assert len(lines) < 64
    for mapped, axis in zip(maps, np.meshgrid(grid.x_um, grid.y_um), strict=True):
        np.testing.assert_allclose(mapped[inside], axis[inside], atol=LATERAL_UM)
