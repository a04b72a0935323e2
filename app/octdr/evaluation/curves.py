"""The ROC and reliability curves of one group of predictions."""

import numpy as np
from sklearn.metrics import roc_curve

from octdr.arrays import Floats, Mask
from octdr.evaluation.measures import probability_bins
from octdr.evaluation.predictions import Predictions
from octdr.result import Record
from octdr.training.cohort import Cohort
from octdr.training.manifest import Diagnosis

Points = list[tuple[float, float]]


class Curves(Record):
    group: str
    roc: Points
    """(1 - specificity, sensitivity)"""
    background_roc: Points
    reliability: Points
    """(mean probability, share with DR) of each bin that has scans."""


def trace_curves(name: str, cohort: Cohort, predictions: Predictions) -> Curves:
    dr, scores = cohort.diagnoses == Diagnosis.DR, predictions.dr_probabilities
    bins = np.where(cohort.gradable, probability_bins(scores), -1)
    filled = [bins == index for index in np.unique(bins[bins >= 0])]
    return Curves(
        group=name,
        roc=_roc(dr, scores),
        background_roc=[]
        if np.isnan(predictions.controls).any()
        else _roc(dr, predictions.controls),
        reliability=[(scores[rows].mean().round(3), dr[rows].mean().round(3)) for rows in filled],
    )


def _roc(dr: Mask, scores: Floats) -> Points:
    return [(x, y) for x, y in np.column_stack(roc_curve(dr, scores)[:2]).round(3).tolist()]
