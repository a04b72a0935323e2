"""How often grey levels meet as neighbours inside each layer: the basis of both textures."""

from dataclasses import dataclass

import numpy as np

from octdr.arrays import Floats, Ints, Mask

OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""(rows, columns). With their opposites, these are the 8 neighbours."""


@dataclass(frozen=True)
class Cliques:
    """Each pixel that is in a layer, paired with its neighbour at each offset."""

    counts: Floats
    """(offsets, layers, levels, levels): the pairs within a layer, counted in both directions."""
    within: Mask
    """(offsets, pixels): whether the neighbour is in the pixel's layer."""
    cells: Ints
    """(offsets, pixels): each pair's flat index into `counts`."""
    places: Ints
    """Each pixel's flat index into a (layers, columns) array."""
    columns: int


def find_cliques(grey: Ints, layer_map: Ints, layers: int, levels: int) -> Cliques:
    """`grey` is below `levels`. Pixels whose layer is not in `range(layers)` are left out."""
    height, width = grey.shape
    # A border of no layer makes a neighbour a fixed step away in the flattened arrays.
    bordered = np.full((2, height + 1, width + 2), -1, np.int16)
    bordered[:, :-1, 1:-1] = layer_map, grey
    layer, level = bordered.reshape(2, -1)
    inside = np.flatnonzero((layer >= 0) & (layer < layers))
    own, steps = layer[inside], [down * (width + 2) + across for down, across in OFFSETS]
    within = np.array([layer[step:][inside] == own for step in steps])
    row_in_counts = (own.astype(int) * levels + level[inside]) * levels
    cells = np.array([level[step:][inside] for step in steps]).clip(0) + row_in_counts
    cells += np.arange(len(OFFSETS))[:, None] * (layers * levels**2)
    shape = (len(OFFSETS), layers, levels, levels)
    counts = np.bincount(cells[within], minlength=np.prod(shape)).reshape(shape).astype(float)
    columns = np.tile(np.arange(-1, width + 1), height)[inside]
    return Cliques(
        counts + counts.swapaxes(2, 3), within, cells, own.astype(int) * width + columns, width
    )


def as_distribution(counts: Floats) -> Floats:
    """Scale each matrix to sum to 1; an empty one stays 0."""
    return np.asarray(counts / np.maximum(counts.sum(axis=(-2, -1), keepdims=True), 1))
