"""Grades a scan that has DR."""

from dataclasses import dataclass

import numpy as np

from octdr.arrays import Floats
from octdr.classification.models import Linear


@dataclass(frozen=True)
class Grader:
    labels: list[str]
    """The grades that the training manifest used."""
    scores: Linear

    def __call__(self, scaled: Floats) -> Floats:
        """(scans, grades): probabilities."""
        scores = self.scores(scaled)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))
