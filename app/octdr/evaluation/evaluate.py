"""Scores a bundle, or cross-validates its training, and gathers everything measured."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from octdr.arrays import Mask
from octdr.bundle import Bundle
from octdr.card import Estimate, Figures, OutcomeCounts
from octdr.evaluation import metrics
from octdr.evaluation.comparison import Comparison
from octdr.evaluation.predictions import Fit, Predictions, Scheme, cross_predict, predict_as_served
from octdr.result import Outcome, Record
from octdr.training.cohort import MIN_PATIENTS, Cohort, distinct
from octdr.training.fitting import fit_classifier
from octdr.training.manifest import Diagnosis
from octdr.training.running import Runner
from octdr.training.views import STRESS_VIEWS

PREVALENCE = 0.1
LEAKY_AUC = 0.6
"""A control whose whole interval is above this has found the label in the background."""


class ScanPrediction(Record):
    path: str
    diagnosis: str
    outcome: Outcome
    dr_probability: float | None
    reasons: list[str]
    problem: str

    @property
    def is_error(self) -> bool:
        """A healthy scan that was referred, or a diseased one that was not."""
        passed, healthy = self.outcome is Outcome.NO_DR, self.diagnosis == Diagnosis.NO_DR
        return self.outcome is not Outcome.UNGRADABLE and passed != healthy


class PredictiveValues(Record):
    """Of `refer` for DR. The intervals take sensitivity and specificity both at their ends."""

    prevalence: float
    positive: Estimate
    negative: Estimate


class Evaluation(Record):
    """The contents of report.json."""

    method: str
    warnings: list[str]
    figures: list[Figures]
    predictive_values: PredictiveValues | None
    outcomes: list[OutcomeCounts]
    grade_recall: dict[str, Estimate | None]
    """For each true grade: of its scans that were called `dr`, the share given that grade."""
    outcomes_changed: dict[str, float]
    """With `--stress`: the share of all scans whose `refer` each alteration changes."""
    curves: list[metrics.Curves]
    scans: list[ScanPrediction]
    comparison: Comparison | None = None
    """With `--compare`."""


def cross_validate(
    cohort: Cohort,
    scheme: Scheme,
    bundle: Bundle,
    runner: Runner,
    fit: Fit = fit_classifier,
    prevalence: float = PREVALENCE,
) -> Evaluation:
    """Runs `fit` in each fold. The networks of `bundle`, which measured the cohort, stay fixed."""
    tests = scheme.held_out_sets(cohort)
    tested = cohort.rows(np.any(tests, axis=0))
    predictions, warnings = cross_predict(cohort, tests, runner, fit), []
    method = f"{str(scheme).capitalize()} of the classifier and its limits."
    if test_only := distinct(tested.sites[~tested.fittable]):
        method += f" No dr or no_dr label of {', '.join(test_only)} was fitted to by it."
    other = tested.diagnoses == Diagnosis.OTHER
    if other.any() and not (predictions.outcomes == Outcome.OTHER_ABNORMALITY).any():
        warnings.append("No scan was called other_abnormality: too few patients had one.")
    leaves_out_kinds = scheme.name in ("site", "pool", "disease") or not cohort.fittable.all()
    if leaves_out_kinds and _seen_by_network(cohort, bundle).any():
        warnings.append(
            "The image network learned from these sites and diseases, test-only ones included, "
            "though never from the patient that it scores. Figures for those left out are "
            "optimistic."
        )
    return _evaluation(tested, predictions, method, warnings, scheme.pools, prevalence)


def evaluate_bundle(
    cohort: Cohort,
    bundle: Bundle,
    runner: Runner,
    pools: Sequence[str] = (),
    stress: bool = False,
    prevalence: float = PREVALENCE,
) -> Evaluation:
    """Scores the bundle as it is served. The cohort need not be measured."""
    predictions, problems = predict_as_served(cohort, bundle, runner, stress)
    known, warnings = bundle.classifier.trained_on, []
    if seen := (np.isin(cohort.short_digests, known) | _seen_by_network(cohort, bundle)).sum():
        warnings.append(
            f"{seen} of these {len(cohort)} scans were in the bundle's training data, so the "
            "figures are too good. Leave them out, or use --folds."
        )
    if not known:
        warnings.append(
            "This bundle does not record its training scans. Be sure that none is here."
        )
    method = f"The bundle {bundle.manifest.version} as it is served."
    cohort = replace(cohort, problems=problems)
    return _evaluation(cohort, predictions, method, warnings, pools, prevalence)


def _seen_by_network(cohort: Cohort, bundle: Bundle) -> Mask:
    network = bundle.appearance_network
    return np.array([bool(network and network.member_for(d) is not None) for d in cohort.digests])


def _evaluation(
    cohort: Cohort,
    predictions: Predictions,
    method: str,
    warnings: list[str],
    pools: Sequence[str],
    prevalence: float,
) -> Evaluation:
    def parts(groups: dict[str, Mask]) -> list[tuple[str, Cohort, Predictions]]:
        return [(name, cohort.rows(rows), predictions.rows(rows)) for name, rows in groups.items()]

    scored, places = parts(metrics.dr_groups(cohort, pools)), metrics.site_groups(cohort)
    figures = [metrics.score_group(*part) for part in scored]
    leaks = [text for f in figures if f.group in places and (text := _leak_warning(f))]
    return Evaluation(
        method=method,
        warnings=warnings + leaks,
        figures=figures,
        predictive_values=_predictive_values(figures[0], prevalence) if figures else None,
        outcomes=[metrics.count_outcomes(*part) for part in parts(metrics.outcome_groups(cohort))],
        grade_recall=_grade_recall(cohort, predictions),
        outcomes_changed=_outcomes_changed(predictions),
        curves=[metrics.trace_curves(*p) for p, f in zip(scored, figures, strict=True) if f.auc],
        scans=_scans(cohort, predictions),
    )


def _leak_warning(figures: Figures) -> str | None:
    control, patients = figures.background_auc, min(figures.dr_patients, figures.no_dr_patients)
    if control is None or control.low <= LEAKY_AUC or patients < MIN_PATIENTS:
        return None
    return (
        f"{figures.group}: the labels can be read off the scanner. The background alone gives "
        f"AUC {control.value:.2f}, so a good score here need not come from the retina."
    )


def _predictive_values(overall: Figures, prevalence: float) -> PredictiveValues | None:
    if not (overall.sensitivity and overall.specificity):
        return None
    sensitivity, specificity = (
        np.array([e.value, e.low, e.high]) for e in (overall.sensitivity, overall.specificity)
    )
    tp, tn = prevalence * sensitivity, (1 - prevalence) * specificity
    fp, fn = 1 - prevalence - tn, prevalence - tp
    values = np.round([tp / (tp + fp + 1e-12), tn / (tn + fn + 1e-12)], 4)
    positive, negative = (Estimate(value=value, low=low, high=high) for value, low, high in values)
    return PredictiveValues(prevalence=prevalence, positive=positive, negative=negative)


def _grade_recall(cohort: Cohort, predictions: Predictions) -> dict[str, Estimate | None]:
    counts, recalls = metrics.resample_patients(cohort.patients), {}
    for grade in distinct(cohort.grades):
        cases = (cohort.grades == grade) & (predictions.grades != "")
        recall = metrics.mean(counts, predictions.grades == grade, among=cases)
        recalls[grade] = metrics.estimate(recall, cohort.patient_count(cases))
    return recalls


def _outcomes_changed(predictions: Predictions) -> dict[str, float]:
    refer = np.where(
        predictions.outcomes == Outcome.OTHER_ABNORMALITY, Outcome.DR, predictions.outcomes
    )
    changed = (refer[:, 1:] != refer[:, :1]).mean(axis=0).round(4)
    return dict(zip(STRESS_VIEWS, changed, strict=False))


def _scans(cohort: Cohort, predictions: Predictions) -> list[ScanPrediction]:
    return [
        ScanPrediction(
            path=cohort.paths[row],
            diagnosis=cohort.diagnoses[row],
            outcome=Outcome(predictions.outcomes[row, 0]),
            dr_probability=predictions.dr_probabilities[row].round(4) if graded else None,
            reasons=predictions.reasons[row].split(),
            problem=cohort.problems[row],
        )
        for row, graded in enumerate(predictions.graded)
    ]
