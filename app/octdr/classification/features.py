"""One scan's markers as one vector, and where each marker lies in it."""

import numpy as np

from octdr.anatomy import Layer
from octdr.arrays import Floats, Ints
from octdr.markers import RETINA_MARKERS, Marker, Markers

SIZES = {
    Marker.THICKNESS: 9,
    Marker.TORTUOSITY: 18,
    Marker.REFLECTIVITY: 13,
    Marker.GIBBS_ENERGY: 9,
}
LAYER_SIZE = sum(SIZES.values())
PAPER = slice(0, len(Layer) * LAYER_SIZE)
RETINA = slice(PAPER.stop, None)
FEATURE_COUNT = PAPER.stop + RETINA_MARKERS
THICKNESS_FLOOR_UM = 5.0
CURVATURE_FLOOR = 0.05


def feature_vector(markers: Markers) -> Floats:
    """Thickness and curvature become logarithms: oedema would otherwise dwarf early change."""
    by_layer = [
        np.log(markers.thickness + THICKNESS_FLOOR_UM),
        np.log(markers.tortuosity + CURVATURE_FLOOR),
        markers.reflectivity,
        markers.gibbs_energy,
    ]
    return np.concatenate([np.hstack(by_layer).ravel(), markers.retina])


def columns_of(layer: Layer, marker: Marker) -> Ints:
    before = sum(SIZES[other] for other in list(Marker)[: list(Marker).index(marker)])
    return layer * LAYER_SIZE + before + np.arange(SIZES[marker])
