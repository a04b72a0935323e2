import gc
import weakref

import numpy as np
import pytest

from octdr.options import Options
from octdr.pipeline import diagnosis
from octdr.reading import open_recording
from octdr.simulation import Condition, simulate
from octdr.simulation.volume import Oedema, Volume
from tests.dicoms import to_bytes
from tests.reading.forms import tiff_stack
from tests.scans import encode
from tests.volumes import frames_of, volume_dataset

VOLUME = Volume(seed=1, fovea_um=(400, -750))
PIT = 9
SWOLLEN = simulate(3, Condition.OEDEMA).pixels


def test_the_foveal_frame_is_diagnosed_just_as_it_would_be_alone(pipeline):
    alone = pipeline.diagnose(encode(frames_of(VOLUME)[PIT]))
    for data in (to_bytes(volume_dataset(VOLUME)), tiff_stack(frames_of(VOLUME))):
        result = pipeline.diagnose(data)
        assert (result.scan.frames, result.scan.frame) == (25, VOLUME.foveal_frame)
        assert (result.outcome, result.dr_probability) == (alone.outcome, alone.dr_probability)


def test_frames_stored_out_of_order_are_searched_in_order_and_numbered_as_stored(pipeline):
    shuffle = np.random.default_rng(0).permutation(VOLUME.frames)
    dataset = volume_dataset(VOLUME, frames_of(VOLUME)[shuffle])
    groups = dataset.PerFrameFunctionalGroupsSequence
    dataset.PerFrameFunctionalGroupsSequence = [groups[place] for place in shuffle]
    assert shuffle[pipeline.diagnose(to_bytes(dataset)).scan.frame] == PIT


def test_blinks_do_not_mislead_the_search(pipeline):
    frames = frames_of(VOLUME).copy()
    frames[[7, 12, 14]] = 0
    assert pipeline.diagnose(tiff_stack(frames)).scan.frame == PIT


def test_a_volume_without_a_retina_is_ungradable(pipeline):
    assert pipeline.diagnose(tiff_stack(np.zeros((2, 64, 64), np.uint8))).outcome == "ungradable"


def test_a_volume_is_freed_without_waiting_for_the_garbage_collector(pipeline, monkeypatch):
    opened = []

    def open_and_watch(data):
        opened.append(weakref.ref(recording := open_recording(data)))
        return recording

    monkeypatch.setattr(diagnosis, "open_recording", open_and_watch)
    gc.disable()
    try:
        pipeline.diagnose(tiff_stack(frames_of(VOLUME)[7:12]))
        assert opened[0]() is None
    finally:
        gc.enable()


def test_a_healthy_volume_has_an_entry_for_each_frame_and_no_complaint(pipeline):
    result = pipeline.diagnose(to_bytes(volume_dataset(VOLUME)))
    assert (result.outcome, result.findings, result.quality.notes) == ("no_dr", [], [])
    assert [(f.frame, f.findings) for f in result.frames] == [(n, []) for n in range(25)]


@pytest.mark.parametrize("place", [0, 11, 22])
def test_oedema_in_any_frames_refers_the_eye_and_is_shown(pipeline, place):
    frames = frames_of(VOLUME).copy()
    frames[place : place + 3] = SWOLLEN
    result = pipeline.diagnose(
        to_bytes(volume_dataset(VOLUME, frames)), Options(include={"lesions"})
    )
    fluid = next(f for f in result.findings if f.code == "intraretinal_fluid")
    assert (result.refer, fluid.frames) == (True, [place, place + 1, place + 2])
    assert result.scan.frame in fluid.frames
    assert "intraretinal_fluid" in {lesion.code for lesion in result.lesions}
    if place != 11:
        assert (fluid.centre_involving, result.priority) == (False, "normal")


@pytest.mark.parametrize("swollen_page", [0, 1])
def test_a_healthy_page_does_not_hide_a_swollen_one(pipeline, swollen_page):
    pages = np.roll([SWOLLEN, simulate(0).pixels], swollen_page, axis=0)
    result = pipeline.diagnose(tiff_stack(pages))
    assert (result.outcome, result.scan.frame) == ("dr", swollen_page)
    assert pipeline.segment(tiff_stack(pages)).scan.frame == swollen_page


def test_a_frame_that_is_asked_for_is_shown_and_the_verdict_and_grid_stay_the_eyes(pipeline):
    data, include = to_bytes(volume_dataset(VOLUME)), {"thickness_map", "boundaries"}
    eye, outer = (pipeline.diagnose(data, Options(frame=f, include=include)) for f in (None, 24))
    assert (outer.scan.frame, outer.outcome) == (24, "no_dr")
    assert outer.thickness_map == eye.thickness_map
    surface = np.array(outer.boundaries["ILM"], float)
    assert np.nanmean(np.abs(surface - VOLUME.scan(24).boundaries[0])) < 1.5


def test_frames_that_cannot_be_read_are_named(pipeline):
    frames = frames_of(VOLUME).copy()
    frames[3] = 0
    result = pipeline.diagnose(tiff_stack(frames), Options(include={"frames"}))
    assert [note.code for note in result.quality.notes] == ["frames_unread"]
    assert [frame.frame for frame in result.frames if frame.problem] == [3]
    assert all(frame.image for frame in result.frames)


def test_a_little_fluid_beside_the_pit_refers_the_eye(pipeline):
    volume = Volume(1, 25, oedema=Oedema((0, 500), 520, 80))
    result = pipeline.diagnose(to_bytes(volume_dataset(volume)))
    assert (result.refer, result.reasons[0]) == (True, "intraretinal_fluid")


def test_one_page_with_a_little_central_fluid_is_not_outvoted(pipeline):
    healthy, swollen = (
        Volume(1, oedema=o).scan(12).pixels for o in (None, Oedema((0, 0), 350, 60))
    )
    result = pipeline.diagnose(tiff_stack([healthy] * 5 + [swollen] + [healthy] * 6))
    assert (result.refer, result.scan.frame) == (True, 5)


@pytest.mark.parametrize("blank", [range(6, 13), range(12, 25)], ids=["the centre", "half"])
def test_an_eye_of_which_too_little_was_read_is_not_called_healthy(pipeline, blank):
    frames = frames_of(VOLUME).copy()
    frames[blank] = 0
    result = pipeline.diagnose(tiff_stack(frames))
    assert [problem.code for problem in result.quality.problems] == ["frames_unread"]


def test_central_thickness_does_not_depend_on_the_frame_that_is_shown(pipeline):
    pages = tiff_stack([simulate(0).pixels] * 3 + [simulate(0).pixels[::2, ::2]])
    first, last = (pipeline.diagnose(pages, Options(axial_um=3.9, frame=n)) for n in (0, 3))
    assert first.central_thickness_um == last.central_thickness_um > 220


def test_oedema_far_from_the_fovea_is_named_dr_and_never_graded_as_without_oedema(pipeline):
    volume = Volume(5065, 25, oedema=Oedema((-150, 2780), 820, 100))
    result = pipeline.diagnose(to_bytes(volume_dataset(volume)))
    assert (result.outcome, result.reasons[0]) == ("dr", "intraretinal_fluid")
    assert result.grade is None or result.grade.label == "dr_with_oedema"


def test_a_raster_is_segmented_without_its_markers_on_the_frame_that_is_diagnosed(
    pipeline, monkeypatch
):
    frames = frames_of(VOLUME).copy()
    frames[1] = SWOLLEN
    stacks = [tiff_stack(frames_of(VOLUME)), tiff_stack(frames)]
    diagnosed = [pipeline.diagnose(stack).scan.frame for stack in stacks]
    monkeypatch.delattr(diagnosis.Analyser, "measure")
    assert [pipeline.segment(stack).scan.frame for stack in stacks] == diagnosed == [PIT, 1]
