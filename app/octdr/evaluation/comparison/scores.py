"""Scores every method's answers on one group of scans."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from octdr.arrays import Mask
from octdr.card import Estimate
from octdr.evaluation import measures
from octdr.evaluation.comparison.answers import DEFAULT, Answers, Family
from octdr.evaluation.figures import auc_within_sites
from octdr.evaluation.measures import estimate
from octdr.result import Record
from octdr.training.cohort import Cohort
from octdr.training.manifest import Diagnosis


class Score(Record):
    """The measures are those of `Figures`. One that the group cannot give is null."""

    family: Family
    method: str
    sensitivity: Estimate | None
    specificity: Estimate | None
    f1: Estimate | None
    accuracy: Estimate | None
    auc: Estimate | None
    auc_within_sites: Estimate | None
    against_default: Estimate | None
    """`auc_within_sites` less the default's, on the same resampled patients."""


class GroupComparison(Record):
    group: str
    positive_scans: int
    negative_scans: int
    scores: list[Score]


def compare_on(
    group: str, cohort: Cohort, rows: Mask, positive: Mask, answers: Sequence[Answers]
) -> GroupComparison:
    """Uses `rows` only. An ungradable scan counts as wrong."""
    positive = positive[rows]
    cohort = replace(cohort.rows(rows), diagnoses=np.where(positive, Diagnosis.DR, Diagnosis.NO_DR))
    counts = measures.resample_patients(cohort.patients)
    within = {o.method: auc_within_sites(counts, o.scores[rows], cohort) for o in answers}
    yes, no = cohort.patient_count(positive), cohort.patient_count(~positive)

    def score(one: Answers) -> Score:
        correct = cohort.gradable & (one.says_yes[rows] == positive)
        own = within[one.method]
        return Score(
            family=one.family,
            method=one.method,
            sensitivity=estimate(measures.mean(counts, correct, among=positive), yes),
            specificity=estimate(measures.mean(counts, correct, among=~positive), no),
            f1=estimate(measures.f1(counts, correct, positive), min(yes, no)),
            accuracy=estimate(measures.mean(counts, correct), len(set(cohort.patients))),
            auc=estimate(measures.auc(counts, one.scores[rows], positive), min(yes, no)),
            auc_within_sites=estimate(own, min(yes, no)),
            against_default=None if one.method == DEFAULT else estimate(own - within[DEFAULT]),
        )

    return GroupComparison(
        group=group,
        positive_scans=positive.sum(),
        negative_scans=(~positive).sum(),
        scores=[score(o) for family in Family for o in answers if o.family is family],
    )
