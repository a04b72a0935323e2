"""Gathers every marker of one scan."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from octdr.anatomy import Layer
from octdr.arrays import Floats
from octdr.markers.cooccurrence import find_cliques
from octdr.markers.gibbs import gibbs_energy
from octdr.markers.glcm import glcm_statistics
from octdr.markers.lesions import lesion_markers
from octdr.markers.macula import Macula
from octdr.markers.percentiles import describe
from octdr.markers.profile import profile_markers
from octdr.markers.reflectivity import GREY_LEVELS, grey_levels, reflectivity_percentiles
from octdr.markers.thickness import laplace_thickness
from octdr.markers.tortuosity import REACH, menger_curvature


class Marker(StrEnum):
    THICKNESS = "thickness"
    TORTUOSITY = "tortuosity"
    REFLECTIVITY = "reflectivity"
    GIBBS_ENERGY = "gibbs_energy"


@dataclass(frozen=True)
class Markers:
    """The papers' four markers have a row a layer, made of 10th to 90th percentiles."""

    thickness: Floats
    """(12, 9), in µm as told from the anatomy."""
    tortuosity: Floats
    """(12, 18), in 1/mm as told from the anatomy: the upper boundary, then the lower."""
    reflectivity: Floats
    """(12, 13): the percentiles, then GLCM contrast, correlation, energy and homogeneity."""
    gibbs_energy: Floats
    """(12, 9)"""
    retina: dict[str, Floats]
    """Markers that relate the layers to each other and to the fovea, by name."""
    thickness_px: Floats
    """(12,): each layer's mean thickness in image rows. Reported, never classified."""

    def of(self, marker: Marker) -> Floats:
        descriptor: Floats = getattr(self, marker)
        return descriptor


def measure(macula: Macula) -> Markers:
    x_um, depths_um = macula.x_um, macula.depths_um
    thickness = laplace_thickness(x_um[::2], depths_um[:, ::2])
    cliques = find_cliques(
        grey_levels(macula.reflectivity), macula.layer_map, len(Layer), GREY_LEVELS
    )
    return Markers(
        thickness=describe(thickness, x_um[::2]),
        tortuosity=1000 * tortuosity(macula),
        reflectivity=np.hstack([reflectivity_percentiles(macula), glcm_statistics(cliques)]),
        gibbs_energy=describe(gibbs_energy(cliques), x_um),
        retina=profile_markers(macula) | lesion_markers(macula),
        thickness_px=thickness.mean(axis=1) / macula.axial_um,
    )


def tortuosity(macula: Macula, across: float = 1, down: float = 1) -> Floats:
    """(12, 18): curvature in 1/µm, or in other units with each axis multiplied by a factor."""
    curvature = menger_curvature(macula.x_um * across, macula.depths_um * down)
    percentiles = describe(curvature, macula.x_um[REACH:-REACH])
    return np.hstack([percentiles[:-1], percentiles[1:]])
