"""Simulated volumes as files."""

from functools import cache

import numpy as np

from tests.dicoms import opt_dataset


@cache
def frames_of(volume):
    return np.stack([volume.scan(frame).pixels for frame in range(volume.frames)])


def volume_dataset(volume, frames=None, **attributes):
    """With `frames` in place of the volume's own, over the same field."""
    frames = frames_of(volume) if frames is None else frames
    return opt_dataset(
        frames,
        laterality=volume.laterality,
        axial_um=volume.scanner.axial_um,
        lateral_um=volume.scanner.lateral_um,
        frame_um=volume.height_um / (len(frames) - 1),
        **attributes,
    )
