"""Boundaries that no public set draws must still sit on the real bands."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from octdr.anatomy import Layer
from octdr.reading import open_recording
from octdr.training.manifest import read_manifest

DEPTHS = (np.arange(8)[:, None] + 0.5) / 8


def mean_profile(segmenter, pixels):
    """(layers, depths): the image's own grey through each layer, beside the pit."""
    traced = segmenter.segment(pixels)
    beside = traced.boundaries.present & (np.abs(np.abs(traced.x_um) - 1400) < 600)
    rows = traced.boundaries.rows[:, None, beside]
    y = rows[:-1] + DEPTHS * np.diff(rows, axis=0)
    x = np.broadcast_to(traced.boundaries.columns[beside], y.shape)
    return map_coordinates(pixels.astype(float), [y, x], order=1).mean(axis=2)


@pytest.mark.parametrize("site", ["kermany", "mexico-dark", "mexico-smooth", "octid"])
def test_each_peak_and_trough_of_the_mean_profile_lies_in_its_band(bundle, real_data, site):
    entries = read_manifest(real_data / "scans" / "manifest.csv")
    paths = [e.path for e in entries if (e.site, e.diagnosis) == (site, "no_dr")][:15]
    images = [open_recording(path.read_bytes()).scan(0).pixels for path in paths]
    profile = np.mean([mean_profile(bundle.network_segmenter, image) for image in images], axis=0)

    slopes = np.sign(np.diff(profile[Layer.ELM :].ravel()))
    turns = Layer.ELM + (np.flatnonzero(np.diff(slopes)) + 1) // len(DEPTHS)
    assert turns[:4].tolist() == [Layer.ELM, Layer.MZ, Layer.EZ, Layer.OPR]
    assert turns[-1] == Layer.RPE
    assert profile[Layer.IPL].mean() > profile[Layer.GCL, 4:].mean()
