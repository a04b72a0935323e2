"""Boundaries that no public set draws must still sit on the real bands."""

import numpy as np
import pytest

from octdr.anatomy import Layer
from octdr.markers.macula import Macula
from octdr.reading import open_recording
from octdr.training.manifest import read_manifest

BRIGHTER = [
    (Layer.IPL, Layer.GCL),
    (Layer.ELM, Layer.ONL),
    (Layer.ELM, Layer.MZ),
    (Layer.EZ, Layer.MZ),
    (Layer.EZ, Layer.OPR),
    (Layer.IZ, Layer.OPR),
    (Layer.RPE, Layer.IZ),
]


@pytest.mark.parametrize("site", ["kermany", "mexico-dark", "mexico-smooth", "octid"])
def test_bright_and_dark_bands_alternate_in_healthy_eyes(bundle, real_data, site):
    entries = read_manifest(real_data / "scans" / "manifest.csv")
    paths = [e.path for e in entries if (e.site, e.diagnosis) == (site, "no_dr")][:15]
    profiles = []
    for path in paths:
        pixels = open_recording(path.read_bytes()).scan(0).pixels
        macula = Macula.of(bundle.network_segmenter.segment(pixels))
        profiles.append(macula.layer_reflectivity[:, np.abs(macula.x_um) > 700].mean(axis=1))
    profile = np.mean(profiles, axis=0)
    assert [pair for pair in BRIGHTER if profile[pair[0]] <= profile[pair[1]]] == []
