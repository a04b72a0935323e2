"""What the classifier reads: blocks of numbers, each known by its name.

Every fitted model stores the names that it reads, so a new block changes no stored bundle.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from octdr.anatomy import Boundary, Layer
from octdr.arrays import Floats, Ints
from octdr.markers import Marker, Markers, regional
from octdr.result import FindingCode

Features = NDArray[np.void]
"""A structured array, with a field for each block."""

THICKNESS_FLOOR_UM = 5.0
CURVATURE_FLOOR = 0.05

PAPER = [f"{layer.name}.{marker}" for layer in Layer for marker in Marker]
"""The papers' four descriptors of each layer."""
RETINA = regional.NAMES
DR_LESIONS = ["cyst.extent", "focus.extent"]
BIAS = "bias"
"""In log-odds, how much healthier the retina may look for what a viewer hid of it."""
APPEARANCE_DR, APPEARANCE_OTHER = "appearance.dr", "appearance.other"
"""The image network's log-odds against a healthy retina."""


def frame_features(markers: Markers, numbers: Mapping[str, float]) -> Features:
    """`PAPER`, `RETINA`, then a block for each of `numbers`.

    Thickness and curvature become logarithms: oedema would otherwise dwarf early change.
    """
    paper = (
        np.log(markers.thickness + THICKNESS_FLOOR_UM),
        np.log(markers.tortuosity + CURVATURE_FLOOR),
        markers.reflectivity,
        markers.gibbs_energy,
    )
    others = *markers.regional, np.array([list(numbers.values())]).T
    sizes = [table.shape[1] for table in paper] * len(Layer)
    for table in others:
        sizes += [table.shape[1]] * len(table)
    values = np.concatenate([np.concatenate(paper, axis=1), *others], axis=None, dtype=float)
    return values.view(layout((*PAPER, *RETINA, *numbers), tuple(sizes)))[..., 0]


def layer_blocks(layer: Layer, marker: Marker) -> list[str]:
    """The paper's descriptor, and the markers of its kind from the bands that hold the layer."""

    def holding(bands: Mapping[str, tuple[Boundary, Boundary]]) -> list[str]:
        return [name for name, (top, bottom) in bands.items() if top <= layer < bottom]

    bands = [band for band in holding(regional.BANDS) if band != "retina"]
    contrasts = [f"{a.name}/{b.name}.contrast" for a, b in regional.CONTRASTS if layer in (a, b)]
    related = {
        Marker.THICKNESS: [f"{band}.{name}" for band in bands for name in regional.OF_THICKNESS],
        Marker.TORTUOSITY: [f"{band}.ripple" for band in bands],
        Marker.REFLECTIVITY: contrasts,
        Marker.GIBBS_ENERGY: [f"{band}.spots" for band in holding(regional.SPOT_BANDS)],
    }
    return [f"{layer.name}.{marker}", *related[marker]]


def matrix(features: Features, names: Sequence[str]) -> Floats:
    """The named blocks side by side, along a new last axis."""
    numbers = np.asarray(features)[..., None].view(float)
    return numbers.take(_places(features.dtype, tuple(names)), axis=-1)


def has_block(features: Features, name: str) -> bool:
    return name in (features.dtype.fields or ())


def sign_sizes(features: Features) -> dict[FindingCode, float]:
    """Of one frame. Each sign's size is a block, named by its code."""
    return {code: features[code].item() for code in FindingCode if has_block(features, code)}


@cache
def layout(names: tuple[str, ...], sizes: tuple[int, ...]) -> np.dtype[np.void]:
    return np.dtype([(str(name), float, (n,)) for name, n in zip(names, sizes, strict=True)])


@cache
def _places(dtype: np.dtype[np.void], names: tuple[str, ...]) -> Ints:
    """Where the named blocks lie among a frame's numbers."""
    places = np.arange(dtype.itemsize // 8, dtype=float).view(dtype)[0]
    return np.concatenate([places[name] for name in names]).astype(int)
