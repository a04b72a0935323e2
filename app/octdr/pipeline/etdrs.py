"""The nine subfields of the ETDRS grid."""

import numpy as np

from octdr.arrays import Floats, Mask
from octdr.options import Laterality
from octdr.result import Subfields

CENTRE_UM, INNER_UM, OUTER_UM = 500, 1500, 3000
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
        cell_area = float((x_um[1] - x_um[0]) * (y_um[1] - y_um[0]))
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
