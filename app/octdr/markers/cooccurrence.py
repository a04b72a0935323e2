"""How often grey levels meet as neighbours inside each layer: the basis of both textures."""

from dataclasses import dataclass

import numpy as np

from octdr.arrays import Floats, Ints

OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""(rows, columns). With their opposites, these are the 8 neighbours."""


@dataclass(frozen=True)
class Cliques:
    """Every pair of neighbouring pixels that lie in one layer."""

    counts: Floats
    """(offsets, layers, levels, levels), counted in both directions."""
    cells: Ints
    """Each pair's flat index into `counts`."""
    places: Ints
    """Each pair's flat index into a (layers, columns) array."""
    columns: int


def find_cliques(grey: Ints, layer_map: Ints, layers: int, levels: int) -> Cliques:
    """`grey` is below `levels`. Pixels whose layer is not in `range(layers)` are left out."""
    width = grey.shape[1]
    # A border of no layer makes a neighbour a fixed step away in the flattened arrays.
    layer = np.pad(layer_map, 1, constant_values=-1).ravel()
    level = np.pad(grey, 1).ravel()
    inside = np.flatnonzero((layer >= 0) & (layer < layers))
    own = layer[inside]
    row_in_counts = (own * levels + level[inside]) * levels
    place = own * width + inside % (width + 2) - 1
    cells, places = [], []
    for index, (down, across) in enumerate(OFFSETS):
        neighbours = inside + (down * (width + 2) + across)
        same = layer[neighbours] == own
        cells.append((row_in_counts + level[neighbours])[same] + index * layers * levels**2)
        places.append(place[same])
    shape, flat = (len(OFFSETS), layers, levels, levels), np.concatenate(cells)
    counts = np.bincount(flat, minlength=np.prod(shape)).reshape(shape).astype(float)
    return Cliques(counts + counts.swapaxes(2, 3), flat, np.concatenate(places), width)


def as_distribution(counts: Floats) -> Floats:
    """Scale each matrix to sum to 1; an empty one stays 0."""
    return np.asarray(counts / np.maximum(counts.sum(axis=(-2, -1), keepdims=True), 1))
