"""From a traced scan to the numbers that the classifier sees."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from octdr.arrays import Floats
from octdr.markers import texture
from octdr.markers.macula import MARKER_VERSION, Macula, deciles
from octdr.markers.morphology import laplace_thickness, streamline_length, tortuosity
from octdr.markers.regional import regional_markers

__all__ = ["MARKER_VERSION", "Macula", "Marker", "Markers", "measure"]


class Marker(StrEnum):
    THICKNESS = "thickness"
    TORTUOSITY = "tortuosity"
    REFLECTIVITY = "reflectivity"
    GIBBS_ENERGY = "gibbs_energy"


@dataclass(frozen=True)
class Markers:
    """The papers' four markers have a row a layer, made of 10th to 90th percentiles."""

    thickness: Floats
    """(12, 9), in µm by `Macula.ruler_axial_um`, whatever pixel size the file states."""
    tortuosity: Floats
    """(12, 18), in 1/mm, also by estimated pixel sizes: the upper boundary, then the lower."""
    reflectivity: Floats
    """(12, 13): the percentiles, then GLCM contrast, correlation, energy and homogeneity."""
    gibbs_energy: Floats
    """(12, 9)"""
    regional: list[Floats]
    """Tables of markers that relate the layers to each other and to the fovea."""
    thickness_px: Floats
    """(12,): each layer's mean thickness in image rows. Reported, never classified."""


def measure(macula: Macula) -> Markers:
    x_um = macula.x_um
    thickness_of = laplace_thickness if macula.version > 1 else streamline_length
    thickness = thickness_of(x_um[::2], macula.depths_um[:, ::2])
    top, bottom = macula.first_rows.min(), macula.first_rows.max() + 1
    grey = texture.grey_levels(macula.reflectivity[top:bottom])
    cliques = texture.find_cliques(grey, macula.first_rows - top)
    reflectivity = macula.deciles_beside_pit(macula.layer_reflectivity)
    return Markers(
        thickness=deciles(thickness, x_um[::2]),
        tortuosity=1000 * tortuosity(macula),
        reflectivity=np.concatenate([reflectivity, texture.glcm_statistics(cliques)], axis=1),
        gibbs_energy=deciles(texture.gibbs_energy(cliques), x_um),
        regional=regional_markers(macula),
        thickness_px=thickness.mean(axis=1) / macula.ruler_axial_um,
    )
