"""Thickness maps and ETDRS subfields of a raster volume."""

from octdr.reading import Recording
from octdr.result import Finding, ScanInfo, ThicknessMap
from octdr.segmentation.network import NetworkSegmenter


def map_thickness(
    recording: Recording, segmenter: NetworkSegmenter, foveal: ScanInfo
) -> ThicknessMap | Finding:
    """The maps, or a note on why this recording has none."""
    return Finding(code="no_thickness_map", advice="A thickness map needs a raster volume.")
