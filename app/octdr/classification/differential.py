"""Tells disease that is not DR from DR and from health."""

from dataclasses import dataclass

import numpy as np

from octdr.arrays import Floats
from octdr.classification.features import RETINA
from octdr.classification.models import Linear


@dataclass(frozen=True)
class Range:
    """Where each marker lies for nearly all scans of one kind."""

    low: Floats
    high: Floats

    def excess(self, markers: Floats) -> Floats:
        """How far each scan's markers lie outside, in all, in widths of their ranges."""
        outside = np.maximum(np.maximum(self.low - markers, markers - self.high), 0)
        return np.asarray((outside / (self.high - self.low + 1e-3)).sum(axis=-1))


@dataclass(frozen=True)
class Differential:
    """Each SVM's threshold is folded in, so above 0 is yes."""

    not_healthy: Linear
    not_dr: Linear
    """Reads the whole-retina markers alone: texture would tell it the scanner."""
    dr_range: Range
    """Catches a disease that no SVM was shown, by its being unlike any DR."""
    max_excess: float

    def is_diseased(self, scaled: Floats) -> bool:
        return bool(self.not_healthy(scaled)[0] > 0)

    def is_unlike_dr(self, features: Floats, scaled: Floats) -> bool:
        """For one scan's features, as measured and as scaled."""
        out_of_range = self.dr_range.excess(features[RETINA]) > self.max_excess
        return bool(out_of_range or self.not_dr(scaled[RETINA])[0] > 0)
