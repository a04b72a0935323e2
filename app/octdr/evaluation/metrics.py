"""The figures of a group of scans, each with a bootstrap interval over patients.

A metric takes `counts`, (samples, scans): how often each scan is in each bootstrap sample. It
scores all the samples in one pass, where scikit-learn would need a call for each.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from octdr.arrays import Floats, Mask
from octdr.card import Estimate, Figures, OutcomeCounts
from octdr.evaluation.predictions import Predictions, in_pool
from octdr.findings import FLUID
from octdr.result import FindingCode, Outcome, Record
from octdr.training.cohort import MIN_PATIENTS, Cohort, Labels, distinct
from octdr.training.manifest import Diagnosis

RESAMPLES = 1000
CALIBRATION_BINS = 10

Points = list[tuple[float, float]]


class Curves(Record):
    group: str
    roc: Points
    """(1 - specificity, sensitivity)"""
    background_roc: Points
    reliability: Points
    """(mean probability, share with DR) of each bin that has scans."""


def site_groups(cohort: Cohort, pools: Sequence[str] = ()) -> dict[str, Mask]:
    """All scans, each pool of sites (a glob over their names), and each site."""
    groups = {"all": np.ones(len(cohort), bool)}
    groups |= {f"sites {pool}": in_pool(pool, cohort.sites) for pool in pools}
    sites = _each(cohort.sites, "site ")
    return groups | sites if len(sites) > 1 else groups


def dr_groups(cohort: Cohort, pools: Sequence[str] = ()) -> dict[str, Mask]:
    """DR of each place, grade and detail, with the healthy scans of the same sites."""
    dr, healthy = cohort.diagnoses == Diagnosis.DR, cohort.diagnoses == Diagnosis.NO_DR
    places = site_groups(cohort, pools)
    groups = {name: place & (dr | healthy) for name, place in places.items()}
    for grade, graded in _each(cohort.grades).items():
        kinds = {grade: graded} | _each(cohort.details, f"{grade}, ", graded)
        kinds |= _each(cohort.sites, f"{grade}, site ", graded)
        for name, cases in kinds.items():
            if name == grade or not np.array_equal(cases, graded):
                groups[name] = cases | (healthy & np.isin(cohort.sites, cohort.sites[cases]))
    return {name: group for name, group in groups.items() if group.any()}


def outcome_groups(cohort: Cohort) -> dict[str, Mask]:
    """Each diagnosis, and its scans of each site and detail."""
    groups = _each(cohort.diagnoses)
    for diagnosis, cases in list(groups.items()):
        groups |= _each(cohort.sites, f"{diagnosis}, site ", cases)
        groups |= _each(cohort.details, f"{diagnosis}, ", cases)
    return groups


def score_group(name: str, cohort: Cohort, predictions: Predictions) -> Figures:
    """`cohort` holds DR and healthy scans only. An ungradable scan counts as wrong."""
    dr, scores = cohort.diagnoses == Diagnosis.DR, predictions.dr_probabilities
    counts, graded = resample_patients(cohort.patients), predictions.graded
    correct = graded & ((predictions.outcomes[:, 0] != Outcome.NO_DR) == dr)
    dr_patients, no_dr_patients = cohort.patient_count(dr), cohort.patient_count(~dr)
    fewer = min(dr_patients, no_dr_patients)
    stack = auc_within_sites(counts, predictions.stack_probabilities, cohort)
    return Figures(
        group=name,
        dr_scans=dr.sum(),
        dr_patients=dr_patients,
        no_dr_scans=(~dr).sum(),
        no_dr_patients=no_dr_patients,
        ungradable=(~graded).sum(),
        auc=estimate(auc(counts, scores, dr), fewer),
        auc_within_sites=estimate(auc_within_sites(counts, scores, cohort), fewer),
        stack_auc_within_sites=estimate(stack, fewer),
        sensitivity=estimate(mean(counts, correct, among=dr), dr_patients),
        specificity=estimate(mean(counts, correct, among=~dr), no_dr_patients),
        f1=estimate(f1(counts, correct, dr), fewer) if fewer else None,
        accuracy=estimate(mean(counts, correct), len(set(cohort.patients))),
        brier=estimate(mean(counts, (scores - dr) ** 2, among=graded)),
        calibration_error=estimate(calibration_error(counts * graded, scores, dr)),
        background_auc=estimate(auc(counts, predictions.background_probabilities, dr), fewer),
    )


def count_outcomes(name: str, cohort: Cohort, predictions: Predictions) -> OutcomeCounts:
    found = Counter(predictions.outcomes[:, 0].tolist())
    outcomes = {outcome.value: found[outcome] for outcome in Outcome}
    reasons = [set(joined.split()) for joined in predictions.reasons.tolist()]
    kinds = {"fluid": FLUID} | {code.value: {code} for code in FindingCode}
    findings = {kind: sum(bool(each & codes) for each in reasons) for kind, codes in kinds.items()}
    patients = len(set(cohort.patients))
    return OutcomeCounts(group=name, patients=patients, outcomes=outcomes, findings=findings)


def trace_curves(name: str, cohort: Cohort, predictions: Predictions) -> Curves:
    """`cohort` holds both DR and healthy scans."""
    dr, graded = cohort.diagnoses == Diagnosis.DR, predictions.graded
    scores, control = predictions.dr_probabilities, predictions.background_probabilities
    reliability: Points = []
    if graded.any():
        observed, predicted = calibration_curve(dr[graded], scores[graded], n_bins=CALIBRATION_BINS)
        reliability = _points(predicted, observed)
    return Curves(
        group=name,
        roc=_points(*roc_curve(dr, scores)[:2]),
        background_roc=[] if np.isnan(control).any() else _points(*roc_curve(dr, control)[:2]),
        reliability=reliability,
    )


def resample_patients(patients: Labels) -> Floats:
    """The first sample is the data as it is. A patient's scans are drawn together."""
    names, patient = np.unique(patients, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(
        len(names), np.full(len(names), 1 / len(names)), RESAMPLES
    )
    return np.vstack([np.ones(len(names)), draws])[:, patient]


def estimate(samples: Floats, patients: int = 0) -> Estimate | None:
    """The first sample's value with a 95% interval, or None if that is NaN.

    For a share, give the number of `patients` that it rests on. Every resample repeats a share of
    0 or 1, so that gets the exact binomial interval.
    """
    if np.isnan(value := samples[0]):
        return None
    if patients and value in (0, 1):
        low, high = binomtest(int(value) * patients, patients).proportion_ci()
    else:
        low, high = np.nanpercentile(samples, [2.5, 97.5])
    return Estimate(value=np.round(value, 4), low=np.round(low, 4), high=np.round(high, 4))


def mean(counts: Floats, values: Floats | Mask, among: Mask | None = None) -> Floats:
    counts = counts if among is None else counts * among
    return _ratio(counts @ values, counts.sum(axis=1))


def auc(counts: Floats, scores: Floats, positive: Mask) -> Floats:
    """The chance that a positive scan outscores a negative one, a tie counting half."""
    if np.isnan(scores).any():
        return np.full(len(counts), np.nan)
    others = np.flatnonzero(~positive)
    others = others[np.argsort(scores[others])]
    beaten = np.pad(np.cumsum(counts.T[others], axis=0), ((1, 0), (0, 0)))
    below = np.searchsorted(scores[others], scores[positive], "left")
    below_or_tied = np.searchsorted(scores[others], scores[positive], "right")
    hits = counts.T[positive]
    wins = (hits * (beaten[below] + beaten[below_or_tied])).sum(axis=0) / 2
    return _ratio(wins, hits.sum(axis=0) * beaten[-1])


def auc_within_sites(counts: Floats, scores: Floats, cohort: Cohort) -> Floats:
    """The mean AUC of the sites that have enough patients of both classes."""
    dr = cohort.diagnoses == Diagnosis.DR
    aucs = [
        auc(counts[:, site], scores[site], dr[site])
        for site in cohort.sites == np.unique(cohort.sites)[:, None]
        if min(cohort.patient_count(site & dr), cohort.patient_count(site & ~dr)) >= MIN_PATIENTS
    ]
    return np.mean(aucs, axis=0) if aucs else np.full(len(counts), np.nan)


def f1(counts: Floats, correct: Mask, positive: Mask) -> Floats:
    found = 2 * (counts @ (correct & positive))
    return _ratio(found, found + counts @ ~correct)


def calibration_error(counts: Floats, probabilities: Floats, positive: Mask) -> Floats:
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gaps = np.abs((counts * (probabilities - positive)) @ np.eye(CALIBRATION_BINS)[bins])
    return _ratio(gaps.sum(axis=1), counts.sum(axis=1))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def _each(labels: Labels, prefix: str = "", among: Mask | bool = True) -> dict[str, Mask]:
    """The scans with each label, by the label after `prefix`."""
    labels = np.where(among, labels, "")
    return {prefix + name: labels == name for name in distinct(labels)}


def _points(x: Floats, y: Floats) -> Points:
    return list(zip(x.round(3).tolist(), y.round(3).tolist(), strict=True))
