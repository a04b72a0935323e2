"""The thin-plate spline: the least bent surface through a set of landmarks."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from octdr.arrays import Floats


@dataclass(frozen=True)
class ThinPlateSpline:
    """f(p) = a + b·p + Σ wᵢ U(|p - pᵢ|) with U(r) = r² log r², Σ wᵢ = 0 and Σ wᵢ pᵢ = 0."""

    landmarks: Floats
    """(n, 2); distinct, and not all on one line."""
    coefficients: Floats

    @classmethod
    def through(cls, landmarks: Floats, values: Floats) -> "ThinPlateSpline":
        basis = _basis(landmarks, landmarks)
        constraints = np.pad(basis[:, -3:].T, ((0, 0), (0, 3)))
        targets = np.concatenate([values, np.zeros((3, *values.shape[1:]))])
        return cls(landmarks, np.linalg.solve(np.vstack([basis, constraints]), targets))

    def __call__(self, points: Floats) -> Floats:
        return _basis(points, self.landmarks) @ self.coefficients


def _basis(points: Floats, landmarks: Floats) -> Floats:
    squared = cdist(points, landmarks, "sqeuclidean")
    return np.column_stack([xlogy(squared, squared), np.ones(len(points)), points])
