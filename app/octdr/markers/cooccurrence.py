"""How often grey levels meet as neighbours inside each layer: the basis of both textures."""

import math
from dataclasses import dataclass

import numpy as np

from octdr.arrays import Floats, Ints

OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""(rows, columns). With their opposites, these are the 8 neighbours."""


@dataclass(frozen=True)
class Cliques:
    """Each pixel that is in a layer, paired with its neighbour at each offset."""

    counts: Floats
    """(offsets, layers, levels, levels): the pairs within a layer, counted in both directions."""
    cells: Ints
    """(offsets, pixels): each pair's flat index into `counts` with one more level at its end,
    which stands for a neighbour outside the pixel's layer."""
    neighbours: Ints
    """How many of each pixel's pairs lie within its layer."""
    places: Ints
    """Each pixel's flat index into a (layers, columns) array."""
    columns: int

    def column_means(self, values: Floats) -> Floats:
        """(layers, columns): the mean over the pairs that start there of a table like `counts`."""
        outside = np.zeros((*values.shape[:-1], 1))
        sums = np.concatenate([values, outside], axis=-1).take(self.cells).sum(axis=0)
        size = values.shape[1] * self.columns
        total, pairs = (np.bincount(self.places, each, size) for each in (sums, self.neighbours))
        return (total / np.maximum(pairs, 1)).reshape(-1, self.columns)


def find_cliques(grey: Ints, layer_map: Ints, layers: int, levels: int) -> Cliques:
    """`grey` is below `levels`. Pixels whose layer is not in `range(layers)` are left out."""
    height, width = grey.shape
    # A border of no layer makes a neighbour a fixed step away in the flattened array.
    bordered = np.full((height + 1, width + 2), -1, np.int16)
    bordered[:-1, 1:-1] = layer_map.astype(np.int16) * levels + grey
    # Unsigned, so that one comparison finds both what is too low and what is too high.
    codes = bordered.ravel().view(np.uint16)
    inside = np.flatnonzero(codes < layers * levels)
    own = codes.take(inside)
    layer = own // levels
    beside = [codes[down * (width + 2) + across :].take(inside) for down, across in OFFSETS]
    level = np.minimum(np.array(beside) - layer * levels, levels)
    shape = (len(OFFSETS), layers, levels, levels + 1)
    tables = np.arange(len(OFFSETS))[:, None] * math.prod(shape[1:])
    cells = (level + own * (levels + 1)) + tables
    counts = np.bincount(cells.ravel(), minlength=math.prod(shape)).reshape(shape)[..., :-1]
    columns = np.tile(np.arange(-1, width + 1, dtype=np.int32), height).take(inside)
    return Cliques(
        counts=np.add(counts, counts.swapaxes(2, 3), dtype=float),
        cells=cells,
        neighbours=(level < levels).sum(axis=0, dtype=np.uint8),
        places=layer.astype(int) * width + columns,
        columns=width,
    )


def as_distribution(counts: Floats) -> Floats:
    """Scale each matrix to sum to 1; an empty one stays 0."""
    return np.asarray(counts / np.maximum(counts.sum(axis=(-2, -1), keepdims=True), 1))
