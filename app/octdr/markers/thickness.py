"""Layer thickness along the streamlines of Laplace's equation.

The paper holds a layer's two boundaries at two potentials and follows the field from one to
the other. Its streamlines are the level sets of the conjugate function, which is harmonic too,
has no flux through the boundaries and is constant at each end of the layer. Solving for that
function, by linear finite elements on a mesh fitted to the boundaries, takes one banded
Cholesky solve for all layers, where Jacobi iteration takes thousands of sweeps.
"""

import numpy as np
from scipy.linalg import solveh_banded

from octdr.arrays import Floats

THINNEST = 0.5
"""A vanished layer is given this thickness in the mesh, so that its elements have an area."""
PINNED = 1e9
"""A stiffness that holds an end node at its value."""


def laplace_thickness(x: Floats, boundaries: Floats, cells: int = 2) -> Floats:
    """(layers, columns): the length of the streamline from each point of the lower boundary.

    `x` (columns) and `boundaries` (layers + 1, columns) share one unit. The answer converges
    as `cells`, the number of elements across a layer, grows.
    """
    vertical = np.diff(boundaries, axis=0)
    meshed = np.maximum(vertical, THINNEST)
    nodes = boundaries[:-1] + np.linspace(0, 1, cells + 1)[:, None, None] * meshed
    stream = np.maximum.accumulate(_stream_function(x, nodes, meshed / cells), axis=2)
    # Each layer's values lie in a range of their own, so one interpolation serves all layers.
    levels, points = stream[-1].ravel(), (x + 1j * nodes).reshape(cells + 1, -1)
    path = [
        np.interp(levels, row.ravel(), along) for row, along in zip(stream, points, strict=True)
    ]
    length = np.abs(np.diff(path, axis=0)).sum(axis=0).reshape(vertical.shape)
    return np.asarray(length * np.minimum(vertical / THINNEST, 1))


def _stream_function(x: Floats, nodes: Floats, height: Floats) -> Floats:
    """Like `nodes`, (mesh rows, layers, columns). Layer `i` runs from `2 i` to `2 i + 1`."""
    rows, layers, columns = nodes.shape
    width = np.diff(x)
    slope = np.diff(nodes, axis=2) / width
    # bands[d] couples each node with the one d places on, numbering down each column in turn.
    bands = np.zeros((rows + 2, *nodes.shape))
    upper, lower, left, right = slice(-1), slice(1, None), slice(-1), slice(1, None)
    for row, row_sign in ((upper, 1), (lower, -1)):
        for column, column_sign in ((left, 1), (right, -1)):
            # The triangle at this corner of each cell; the cell's four cover it twice.
            across = height[:, column] / width
            down = (1 + slope[row] ** 2) / across
            shear = slope[row] * (row_sign * column_sign)
            rising = row_sign == column_sign
            _couple(bands, rows, (row, left), across - shear)
            _couple(bands, 1, (upper, column), down - shear)
            _couple(
                bands, rows - 1 if rising else rows + 1, (lower if rising else upper, left), shear
            )
    matrix = bands.transpose(0, 2, 3, 1).reshape(rows + 2, -1)
    for offset in range(1, rows + 2):
        matrix[0] -= matrix[offset]
        matrix[0, offset:] -= matrix[offset, :-offset]
    ends = np.zeros((layers, columns, rows))
    ends[:, [0, -1]] = PINNED
    matrix[0] += ends.ravel()
    ends[:, [0, -1]] *= np.arange(2 * layers).reshape(layers, 2, 1)
    stream = solveh_banded(matrix, ends.ravel(), lower=True, check_finite=False)
    return np.asarray(stream.reshape(layers, columns, rows).transpose(2, 0, 1))


def _couple(bands: Floats, offset: int, first: tuple[slice, slice], conductance: Floats) -> None:
    bands[offset, first[0], :, first[1]] -= conductance
