"""Scores a bundle, or cross-validates its training, and gathers everything measured."""

from collections.abc import Sequence

import numpy as np

from octdr.arrays import Mask
from octdr.bundle import Bundle
from octdr.card import Estimate, Figures, OutcomeCounts
from octdr.evaluation import measures
from octdr.evaluation.curves import Curves, trace_curves
from octdr.evaluation.figures import count_outcomes, leak_warning, score_group
from octdr.evaluation.groups import dr_groups, outcome_groups, site_groups
from octdr.evaluation.predictions import Fit, Predictions, cross_predict
from octdr.evaluation.schemes import describe_scheme, held_out_sets
from octdr.evaluation.served import predict_as_served
from octdr.result import Outcome, Record
from octdr.training.classifier import fit_classifier
from octdr.training.cohort import Cohort
from octdr.training.manifest import Diagnosis, Entry
from octdr.training.running import Runner
from octdr.training.views import STRESS_VIEWS

PREVALENCE = 0.1
NOTICEABLE = 0.01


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
        passed = self.outcome is Outcome.NO_DR
        return self.outcome is not Outcome.UNGRADABLE and passed != (
            self.diagnosis == Diagnosis.NO_DR
        )


class PredictiveValues(Record):
    """Of `refer` for DR. The intervals take sensitivity and specificity both at their ends."""

    prevalence: float
    positive: Estimate
    negative: Estimate


class Report(Record):
    method: str
    warnings: list[str]
    figures: list[Figures]
    predictive_values: PredictiveValues | None
    outcomes: list[OutcomeCounts]
    grade_recall: dict[str, Estimate | None]
    """For each true grade: of its scans that were called `dr`, the share given that grade."""
    outcomes_changed: dict[str, float]
    """With `--stress`: the share of all scans whose `refer` each alteration changes."""
    curves: list[Curves]
    scans: list[ScanPrediction]


def evaluate(
    cohort: Cohort,
    scheme: str,
    runner: Runner,
    pools: Sequence[str] = (),
    seed: int = 0,
    fit: Fit = fit_classifier,
    prevalence: float = PREVALENCE,
) -> Report:
    """Cross-validates `fit`."""
    tests = held_out_sets(cohort, scheme, seed)
    tested, predictions = cross_predict(cohort, tests, runner, fit)
    other = tested.diagnoses == Diagnosis.OTHER
    unnamed = other.any() and not (predictions.outcomes == Outcome.OTHER_ABNORMALITY).any()
    warnings = ["No scan was called other_abnormality: too few patients had one."] * bool(unnamed)
    return _report(tested, predictions, _method(scheme, tested), warnings, pools, prevalence)


def evaluate_bundle(
    entries: Sequence[Entry],
    bundle: Bundle,
    runner: Runner,
    pools: Sequence[str] = (),
    stress: bool = False,
    prevalence: float = PREVALENCE,
) -> Report:
    """Scores the bundle as it is served."""
    cohort, predictions = predict_as_served(entries, bundle, runner, stress)
    known, network = set(bundle.classifier.trained_on), bundle.appearance_network
    seen = sum(
        digest in known or bool(network and network.member_for(digest) is not None)
        for digest in cohort.short_digests
    )
    warnings = [
        f"{seen} of these {len(cohort)} scans were in the bundle's training data, so the figures "
        "are too good. Leave them out, or use --folds."
    ] * bool(seen)
    if not known:
        warnings.append(
            "This bundle does not record its training scans. Be sure that none is here."
        )
    method = f"The bundle {bundle.manifest.version} as it is served."
    return _report(cohort, predictions, method, warnings, pools, prevalence)


def _report(
    cohort: Cohort,
    predictions: Predictions,
    method: str,
    warnings: list[str],
    pools: Sequence[str],
    prevalence: float,
) -> Report:
    def parts(groups: dict[str, Mask]) -> list[tuple[str, Cohort, Predictions]]:
        return [(name, cohort.rows(rows), predictions.rows(rows)) for name, rows in groups.items()]

    scored = parts(dr_groups(cohort, pools))
    figures, places = [score_group(*part) for part in scored], site_groups(cohort)
    warnings += [text for f in figures if f.group in places and (text := leak_warning(f))]
    return Report(
        method=method,
        warnings=warnings,
        figures=figures,
        predictive_values=_predictive_values(figures, prevalence),
        outcomes=[count_outcomes(*part) for part in parts(outcome_groups(cohort))],
        grade_recall=_grade_recall(cohort, predictions),
        outcomes_changed=_outcomes_changed(predictions),
        curves=[trace_curves(*part) for part, f in zip(scored, figures, strict=True) if f.auc],
        scans=_scans(cohort, predictions),
    )


def _predictive_values(figures: Sequence[Figures], prevalence: float) -> PredictiveValues | None:
    if not (figures and figures[0].sensitivity and figures[0].specificity):
        return None

    def at(bound: str) -> tuple[float, float]:
        found, passed = (
            getattr(e, bound) for e in (figures[0].sensitivity, figures[0].specificity)
        )
        true_yes, true_no = prevalence * found, (1 - prevalence) * passed
        false_yes, false_no = 1 - prevalence - true_no, prevalence - true_yes
        return true_yes / (true_yes + false_yes + 1e-12), true_no / (true_no + false_no + 1e-12)

    values = np.round([at(bound) for bound in ("value", "low", "high")], 4).T
    positive, negative = (Estimate(value=value, low=low, high=high) for value, low, high in values)
    return PredictiveValues(prevalence=prevalence, positive=positive, negative=negative)


def _method(scheme: str, cohort: Cohort) -> str:
    method = f"{describe_scheme(scheme).capitalize()} of the classifier and its limits."
    if test_only := sorted(set(cohort.sites[~cohort.fittable].tolist())):
        method += f" No dr or no_dr label of {', '.join(test_only)} was fitted to by it."
    return method


def _grade_recall(cohort: Cohort, predictions: Predictions) -> dict[str, Estimate | None]:
    counts, graded = measures.resample_patients(cohort.patients), predictions.grades != ""
    return {
        grade: measures.estimate(
            measures.mean(counts, predictions.grades == grade, graded & (cohort.grades == grade)),
            cohort.patient_count(graded & (cohort.grades == grade)),
        )
        for grade in sorted(set(cohort.grades.tolist()) - {""})
    }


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
            dr_probability=None
            if predictions.outcomes[row, 0] == Outcome.UNGRADABLE
            else predictions.dr_probabilities[row].round(4),
            reasons=predictions.reasons[row].split(),
            problem=problem,
        )
        for row, problem in enumerate(cohort.problems.tolist())
    ]


def worse_figures(new: Report, old: Report) -> list[str]:
    """A warning for each overall figure that a newly trained bundle would lose."""
    pairs = {
        name: (getattr(old.figures[0], name), getattr(new.figures[0], name))
        for name in ("auc", "sensitivity", "specificity")
    }
    return [
        f"The new bundle's {name} is {after.value:.3f}, and the old one's {before.value:.3f}. "
        "With few scans, octdr calibrate is safer than training."
        for name, (before, after) in pairs.items()
        if before and after and after.value < before.value - NOTICEABLE
    ]


def with_network_warning(report: Report, cohort: Cohort, bundle: Bundle, scheme: str) -> Report:
    """The image network holds out patients, and not the sites or diseases that folds can."""
    network = bundle.appearance_network
    known = network and any(network.member_for(d) is not None for d in cohort.short_digests)
    if not known or (scheme not in ("site", "disease") and cohort.fittable.all()):
        return report
    warning = (
        "The image network learned from these sites and diseases, test-only ones included, though "
        "never from the patient that it scores. Figures for those left out are optimistic."
    )
    return report.model_copy(update={"warnings": [*report.warnings, warning]})
