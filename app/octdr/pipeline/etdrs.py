"""The nine subfields of the ETDRS grid."""

from typing import Literal

import numpy as np

from octdr.anatomy import CENTRE_RADIUS_UM, normal_range_um
from octdr.arrays import Floats, Mask
from octdr.options import Laterality
from octdr.result import Subfields

CENTRE_UM, INNER_UM, OUTER_UM = CENTRE_RADIUS_UM, 1500, 3000
"""The radii of the three circles."""
MIN_COVERAGE = 0.75
"""A 6 mm cube covers this much of each outer subfield with the pit 0.5 mm off centre."""


class EtdrsGrid:
    """The subfields over a map's cells, which are given in µm from the pit as on a fundus
    photograph: x to the right, y downward. A right eye's nasal side is then on the right.
    """

    def __init__(self, x_um: Floats, y_um: Floats, laterality: Laterality) -> None:
        nasal, down = np.meshgrid(x_um if laterality == "R" else -x_um, y_um)
        radius, sideways = np.hypot(nasal, down), np.abs(nasal) > np.abs(down)
        sides = {
            "superior": ~sideways & (down < 0),
            "nasal": sideways & (nasal > 0),
            "inferior": ~sideways & (down > 0),
            "temporal": sideways & (nasal < 0),
        }
        self._cell_area = cell_area = float((x_um[1] - x_um[0]) * (y_um[1] - y_um[0]))
        self._fields: dict[str, tuple[Mask, float]] = {
            "centre": (radius < CENTRE_UM, np.pi * CENTRE_UM**2 / cell_area)
        }
        for ring, inside, outside in (
            ("inner", CENTRE_UM, INNER_UM),
            ("outer", INNER_UM, OUTER_UM),
        ):
            cells = np.pi * (outside**2 - inside**2) / len(sides) / cell_area
            for side, sector in sides.items():
                within = sector & (radius >= inside) & (radius < outside)
                self._fields[f"{ring}_{side}"] = within, cells

    def means(self, thickness_um: Floats) -> Subfields:
        """Unmeasured cells are NaN."""
        means = {}
        for name, (within, cells) in self._fields.items():
            measured = thickness_um[within & ~np.isnan(thickness_um)]
            covered = len(measured) >= MIN_COVERAGE * cells
            means[name] = round(float(measured.mean()), 1) if covered else None
        return Subfields(**means)

    def volume_mm3(self, means: Subfields) -> float | None:
        """Inside the outer circle. None unless every subfield was measured."""
        if any(um is None for _, um in means):
            return None
        cells_um = sum(um * self._fields[name][1] for name, um in means)
        return round(float(cells_um * self._cell_area / 1e9), 2)


def against_normal(name: str, um: float | None) -> Literal["thin", "normal", "thick"] | None:
    """A subfield's thickness from ILM to BM."""
    if um is None:
        return None
    low, high = normal_range_um(name)
    return "thick" if um > high else "thin" if um < low else "normal"
