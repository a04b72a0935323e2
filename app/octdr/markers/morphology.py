"""The papers' two markers of shape: thickness by Laplace's equation, and tortuosity."""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.linalg.lapack import dptsv

from octdr.arrays import Floats
from octdr.markers.macula import Macula, deciles

THINNEST = 0.5
"""A vanished layer is given this thickness while its field is solved."""
PINNED = 1e9
"""A stiffness that holds an unknown at its value."""
REACH = 4
"""Columns between the three points of a curvature, about 100 µm: nearer ones measure the
tracer's jitter."""


def laplace_thickness(x: Floats, boundaries: Floats) -> Floats:
    """(layers, columns): the distance between the ends of the streamline from each point of the
    lower boundary. `x` (columns) and `boundaries` (layers + 1, columns) share one unit.

    The paper holds a layer's two boundaries at two potentials, and follows the field from one to
    the other. Its streamlines are the level sets of the stream function s, which is harmonic too,
    and has no flux through the boundaries. Layers are thin, so s is taken to be linear in depth
    (Kantorovich's method): s = m(x) + u(x) (y - c(x)), in a layer of height h and midline c.
    Laplace's equation is then

        h u - (h³ u')' / 12 = c',    m' = 1 / h + c' u,

    one tridiagonal system for all the layers, where Jacobi iteration takes thousands of sweeps.
    """
    upper, vertical = boundaries[:-1], boundaries[1:] - boundaries[:-1]
    height = np.maximum(vertical, THINNEST)
    # The layers are laid end to end. At the joins, which are pinned, streamlines are vertical.
    h, xs, c = height.ravel(), np.concatenate([x] * len(upper)), (upper + height / 2).ravel()
    dx, rise, mean_h = np.abs(xs[1:] - xs[:-1]), c[1:] - c[:-1], (h[1:] + h[:-1]) / 2
    stiffness = mean_h * mean_h * mean_h / (12 * dx)
    diagonal, load = _to_nodes(stiffness) + h * _to_nodes(dx / 2), _to_nodes(rise / 2)
    diagonal[:: len(x)] = diagonal[len(x) - 1 :: len(x)] = PINNED
    u = dptsv(diagonal, -stiffness, load)[2]
    m = np.concatenate([[0], dx / mean_h + rise * (u[1:] + u[:-1]) / 2]).cumsum()
    tops = xs + 1j * upper.ravel()
    ends = np.interp(m + h * u / 2, np.maximum.accumulate(m - h * u / 2), tops)
    return np.asarray(np.abs(tops + 1j * h - ends).reshape(height.shape) * (vertical / height))


def _to_nodes(intervals: Floats) -> Floats:
    """The sum of the intervals on each side of each node."""
    padded = np.concatenate([[0], intervals, [0]])
    return np.asarray(padded[1:] + padded[:-1])


def streamline_length(x: Floats, boundaries: Floats, cells: int = 2) -> Floats:
    """Version 1's thickness: like `laplace_thickness`, but along the streamline, and by linear
    finite elements on a mesh of `cells` rows in each layer.
    """
    vertical = np.diff(boundaries, axis=0)
    meshed = np.maximum(vertical, THINNEST)
    nodes = boundaries[:-1] + np.linspace(0, 1, cells + 1)[:, None, None] * meshed
    stream = np.maximum.accumulate(_stream_function(x, nodes, meshed / cells), axis=2)
    levels, points = stream[-1].ravel(), (x + 1j * nodes).reshape(cells + 1, -1)
    path = [np.interp(levels, s.ravel(), along) for s, along in zip(stream, points, strict=True)]
    length = np.abs(np.diff(path, axis=0)).sum(axis=0).reshape(vertical.shape)
    return np.asarray(length * (vertical / meshed))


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
            bands[rows, row, :, left] -= across - shear
            bands[1, upper, :, column] -= down - shear
            diagonal = (rows - 1, lower) if row_sign == column_sign else (rows + 1, upper)
            bands[*diagonal, :, left] -= shear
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


def menger_curvature(x: Floats, boundaries: Floats, reach: int = REACH) -> Floats:
    """1 / r of the circle through each point and its neighbours `reach` columns to each side.

    That is 4 x area / (a b c) for their triangle. The result lacks `reach` columns at each end.
    """
    points = x + 1j * boundaries
    chords = points[..., reach:] - points[..., :-reach]
    back, on = chords[..., :-reach], chords[..., reach:]
    return np.asarray(2 * np.abs((back.conj() * on).imag) / np.abs(back * on * (back + on)))


def tortuosity(macula: Macula, across: float = 1, down: float = 1) -> Floats:
    """(12, 18): curvature in 1/µm, or in other units with each axis multiplied by a factor."""
    curvature = menger_curvature(macula.x_um * across, macula.depths_um * down)
    percentiles = deciles(curvature, macula.x_um[REACH:-REACH])
    return np.concatenate([percentiles[:-1], percentiles[1:]], axis=1)
