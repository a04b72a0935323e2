"""The topological constraint: down each column, every label follows the one before it."""

import numpy as np

from octdr.arrays import Floats


def ordered_posterior(log_odds: Floats) -> Floats:
    """Each pixel's label probabilities over all the orderly labellings of its column.

    Both are (rows, labels, columns). A column starts at the first label and ends at the last,
    and each label takes at least one row. This is the forward-backward algorithm.
    """
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True)).astype(np.float64)
    odds += 1e-12
    joint = _reach(odds)
    joint *= odds
    joint *= _reach(odds[::-1, ::-1])[::-1, ::-1]
    joint += 1e-300
    joint /= joint.sum(axis=1, keepdims=True)
    return joint.astype(np.float32)


def boundary_moments(posterior: Floats) -> tuple[Floats, Floats]:
    """The mean row of each boundary and its standard deviation, (labels - 1, columns)."""
    not_yet_crossed = np.cumsum(posterior[:, :-1], axis=1, dtype=np.float64)
    count = not_yet_crossed.sum(axis=0)
    squared = np.tensordot(2 * np.arange(len(posterior)) + 1, not_yet_crossed, axes=1)
    return count - 0.5, np.sqrt(np.maximum(squared - count**2, 0))


def _reach(odds: Floats) -> Floats:
    """The relative weight of all the ways for the rows above a pixel to lead to each label."""
    reach = np.zeros(odds.shape)
    reach[0, 0] = 1
    for row in range(1, len(odds)):
        last = reach[row - 1] * odds[row - 1]
        last /= last.sum(axis=0)
        reach[row] = last
        reach[row, 1:] += last[:-1]
    return reach
