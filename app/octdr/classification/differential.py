"""Tells disease that is not DR from DR and from health."""

from dataclasses import dataclass

from octdr.arrays import Floats, Mask
from octdr.classification.features import RETINA
from octdr.classification.models import Linear


@dataclass(frozen=True)
class Differential:
    """Reads the whole-retina markers only. Each model's threshold is folded in: above 0 is yes."""

    not_healthy: Linear
    not_dr: Linear

    def is_other(self, scaled: Floats, dr_suspected: Mask) -> Mask:
        retina = scaled[:, RETINA]
        diseased = dr_suspected | (self.not_healthy(retina)[:, 0] > 0)
        return diseased & (self.not_dr(retina)[:, 0] > 0)
