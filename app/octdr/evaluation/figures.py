"""Scores one group of predictions."""

from collections import Counter

import numpy as np

from octdr.arrays import Floats
from octdr.card import Figures, OutcomeCounts
from octdr.evaluation import measures
from octdr.evaluation.measures import estimate
from octdr.evaluation.predictions import Predictions
from octdr.findings import FLUID
from octdr.result import FindingCode, Outcome
from octdr.training.cohort import Cohort
from octdr.training.manifest import Diagnosis
from octdr.training.training_set import MIN_PATIENTS

LEAKY_AUC = 0.6
"""A control whose whole interval is above this has found the label in the background."""


def score_group(name: str, cohort: Cohort, predictions: Predictions) -> Figures:
    """`cohort` holds DR and healthy scans only."""
    dr, scores = cohort.diagnoses == Diagnosis.DR, predictions.dr_probabilities
    outcomes, counts = predictions.outcomes[:, 0], measures.resample_patients(cohort.patients)
    graded = outcomes != Outcome.UNGRADABLE
    correct = graded & ((outcomes != Outcome.NO_DR) == dr)
    dr_patients, no_dr_patients = cohort.patient_count(dr), cohort.patient_count(~dr)
    fewer, controls = min(dr_patients, no_dr_patients), predictions.controls
    stack = auc_within_sites(counts, predictions.stack_probabilities, cohort)
    return Figures(
        group=name,
        dr_scans=dr.sum(),
        dr_patients=dr_patients,
        no_dr_scans=(~dr).sum(),
        no_dr_patients=no_dr_patients,
        ungradable=(~graded).sum(),
        auc=estimate(measures.auc(counts, scores, dr), fewer),
        auc_within_sites=estimate(auc_within_sites(counts, scores, cohort), fewer),
        stack_auc_within_sites=estimate(stack, fewer),
        sensitivity=estimate(measures.mean(counts, correct, among=dr), dr_patients),
        specificity=estimate(measures.mean(counts, correct, among=~dr), no_dr_patients),
        f1=estimate(measures.f1(counts, correct, dr), fewer) if fewer else None,
        accuracy=estimate(measures.mean(counts, correct), len(set(cohort.patients))),
        brier=estimate(measures.mean(counts, (scores - dr) ** 2, among=graded)),
        calibration_error=estimate(measures.calibration_error(counts * graded, scores, dr)),
        background_auc=None
        if np.isnan(controls).any()
        else estimate(measures.auc(counts, controls, dr), fewer),
    )


def count_outcomes(name: str, cohort: Cohort, predictions: Predictions) -> OutcomeCounts:
    found = Counter(predictions.outcomes[:, 0].tolist())
    outcomes = {outcome.value: found[outcome] for outcome in Outcome}
    reasons = [set(joined.split()) for joined in predictions.reasons.tolist()]
    kinds = {"fluid": FLUID} | {code.value: {code} for code in FindingCode}
    findings = {kind: sum(bool(each & codes) for each in reasons) for kind, codes in kinds.items()}
    patients = len(set(cohort.patients))
    return OutcomeCounts(group=name, patients=patients, outcomes=outcomes, findings=findings)


def leak_warning(figures: Figures) -> str | None:
    control = figures.background_auc
    if (
        control is None
        or control.low <= LEAKY_AUC
        or min(figures.dr_patients, figures.no_dr_patients) < MIN_PATIENTS
    ):
        return None
    return (
        f"{figures.group}: the labels can be read off the scanner. The background alone gives "
        f"AUC {control.value:.2f}, so a good score here need not come from the retina."
    )


def auc_within_sites(counts: Floats, scores: Floats, cohort: Cohort) -> Floats:
    dr = cohort.diagnoses == Diagnosis.DR
    aucs = [
        measures.auc(counts[:, site], scores[site], dr[site])
        for site in cohort.sites == np.unique(cohort.sites)[:, None]
        if min(cohort.patient_count(site & dr), cohort.patient_count(site & ~dr)) >= MIN_PATIENTS
    ]
    return np.mean(aucs, axis=0) if aucs else np.full(len(counts), np.nan)
