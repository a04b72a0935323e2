import gc
import weakref

import numpy as np
import pytest

from octdr.options import Options
from octdr.pipeline.frames import choose_frame
from octdr.reading import Recording, open_recording
from octdr.simulation.volume import Volume
from tests.dicoms import to_bytes
from tests.reading.forms import tiff_stack
from tests.scans import encode
from tests.volumes import frames_of, volume_dataset

VOLUME = Volume(seed=1, fovea_um=(400, -750))
PIT = 9


def test_the_foveal_frame_is_diagnosed_just_as_it_would_be_alone(pipeline):
    alone = pipeline.diagnose(encode(frames_of(VOLUME)[PIT]))
    for data in (to_bytes(volume_dataset(VOLUME)), tiff_stack(frames_of(VOLUME))):
        result = pipeline.diagnose(data)
        assert (result.scan.frames, result.scan.frame) == (25, VOLUME.foveal_frame)
        assert (result.outcome, result.dr_probability) == (alone.outcome, alone.dr_probability)


def test_frame_overrides_the_search(pipeline):
    assert pipeline.diagnose(to_bytes(volume_dataset(VOLUME)), Options(frame=0)).scan.frame == 0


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


def test_a_volume_is_freed_without_waiting_for_the_garbage_collector(bundle):
    recording = open_recording(to_bytes(volume_dataset(VOLUME)))
    alive = weakref.ref(recording)
    gc.disable()
    try:
        choose_frame(recording, bundle.network_segmenter, None)
        del recording
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("repeats", [5, 20])
def test_few_frames_are_decoded_however_many_there_are(bundle, monkeypatch, repeats):
    decoded, scan = [], Recording.scan
    monkeypatch.setattr(Recording, "scan", lambda r, frame: decoded.append(frame) or scan(r, frame))
    recording = open_recording(tiff_stack(np.repeat(frames_of(VOLUME), repeats, axis=0)))
    assert choose_frame(recording, bundle.network_segmenter, None).scan.info.frame // repeats == PIT
    assert len(decoded) == len(set(decoded)) <= 26
