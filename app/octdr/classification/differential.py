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

    def is_other(self, features: Floats, scaled: Floats, dr_suspected: bool) -> bool:
        """For one scan's features, as measured and as scaled."""
        if not (dr_suspected or self.not_healthy(scaled)[0] > 0):
            return False
        unlike_dr = self.dr_range.excess(features[RETINA]) > self.max_excess
        return bool(unlike_dr or self.not_dr(scaled[RETINA])[0] > 0)
