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
from octdr.segmentation.network import Segmentation

RETINA_MARKERS = 141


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
    """(12, 18), in 1/mm: the upper boundary, then the lower."""
    reflectivity: Floats
    """(12, 13): the percentiles, then GLCM contrast, correlation, energy and homogeneity."""
    gibbs_energy: Floats
    """(12, 9)"""
    retina: Floats
    """Whole-retina markers that relate the layers to each other and to the fovea."""
    thickness_px: Floats
    """(12,): each layer's mean thickness in image rows. Reported, never classified."""

    def of(self, marker: Marker) -> Floats:
        descriptor: Floats = getattr(self, marker)
        return descriptor


def measure(segmentation: Segmentation) -> Markers:
    """Needs a segmentation that passed the quality gate."""
    macula = Macula.of(segmentation)
    x_um, depths_um = macula.x_um, macula.depths_um
    thickness = laplace_thickness(x_um[::2], depths_um[:, ::2])
    curvature = describe(1000 * menger_curvature(x_um, depths_um), x_um[REACH:-REACH])
    cliques = find_cliques(
        grey_levels(macula.reflectivity), macula.layer_map, len(Layer), GREY_LEVELS
    )
    whole = profile_markers(macula) | lesion_markers(macula)
    return Markers(
        thickness=describe(thickness, x_um[::2]),
        tortuosity=np.hstack([curvature[:-1], curvature[1:]]),
        reflectivity=np.hstack([reflectivity_percentiles(macula), glcm_statistics(cliques)]),
        gibbs_energy=describe(gibbs_energy(cliques), x_um),
        retina=np.concatenate([values.ravel() for values in whole.values()]),
        thickness_px=thickness.mean(axis=1) / macula.axial_um,
    )
