"""Gibbs energy of a second-order Markov-Gibbs random field (2021 paper, equations 3 and 4)."""

import numpy as np

from octdr.arrays import Floats
from octdr.markers.cooccurrence import Cliques, as_distribution


def analytical_potentials(cliques: Cliques) -> Floats:
    """V(q, s) = f(q, s) - f(q) f(s), for each offset and layer."""
    joint = as_distribution(cliques.counts)
    marginal = joint.sum(axis=-1)
    return np.asarray(joint - marginal[..., :, None] * marginal[..., None, :])


def gibbs_energy(cliques: Cliques) -> Floats:
    """(layers, columns): the mean potential of the pairs that start in each column.

    Over a whole layer and one offset, that mean is equation 4. It is 0 for independent
    pixels, and 0 where a layer has vanished.
    """
    return cliques.column_means(analytical_potentials(cliques))
