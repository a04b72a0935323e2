"""Cross-validates the classifier on a cohort, and gathers everything measured."""

from collections.abc import Sequence

import numpy as np

from octdr.arrays import Mask
from octdr.card import Estimate, Figures, OutcomeCounts
from octdr.evaluation import measures
from octdr.evaluation.curves import Curves, trace_curves
from octdr.evaluation.figures import count_outcomes, leak_warning, score_group
from octdr.evaluation.groups import dr_groups, outcome_groups, site_groups
from octdr.evaluation.predictions import Predictions, cross_predict
from octdr.evaluation.schemes import describe_scheme, held_out_sets, training_rows
from octdr.result import Outcome, Record
from octdr.training.cohort import Cohort
from octdr.training.manifest import Diagnosis
from octdr.training.running import Runner
from octdr.training.training_set import MIN_PATIENTS
from octdr.training.views import STRESS_VIEWS, VIEWS


class ScanPrediction(Record):
    path: str
    diagnosis: str
    outcome: Outcome
    dr_probability: float | None
    reasons: list[str]
    problem: str


class Report(Record):
    method: str
    warnings: list[str]
    figures: list[Figures]
    outcomes: list[OutcomeCounts]
    grade_recall: dict[str, Estimate | None]
    """For each true grade: of its scans that were called `dr`, the share given that grade."""
    outcomes_changed: dict[str, float]
    """With `--stress`: the share of all scans whose `refer` each alteration changes."""
    curves: list[Curves]
    scans: list[ScanPrediction]


def evaluate(
    cohort: Cohort, scheme: str, runner: Runner, pools: Sequence[str] = (), seed: int = 0
) -> Report:
    tests = held_out_sets(cohort, scheme, seed)
    warnings = _fold_warnings(cohort, tests)
    cohort, predictions = cross_predict(cohort, tests, runner)

    def parts(groups: dict[str, Mask]) -> list[tuple[str, Cohort, Predictions]]:
        return [(name, cohort.rows(rows), predictions.rows(rows)) for name, rows in groups.items()]

    scored = parts(dr_groups(cohort, pools))
    figures, places = [score_group(*part) for part in scored], site_groups(cohort)
    warnings += [text for f in figures if f.group in places and (text := leak_warning(f))]
    return Report(
        method=_method(scheme, cohort),
        warnings=warnings,
        figures=figures,
        outcomes=[count_outcomes(*part) for part in parts(outcome_groups(cohort))],
        grade_recall=_grade_recall(cohort, predictions),
        outcomes_changed=_outcomes_changed(predictions),
        curves=[trace_curves(*part) for part, f in zip(scored, figures, strict=True) if f.auc],
        scans=_scans(cohort, predictions),
    )


def _fold_warnings(cohort: Cohort, tests: Sequence[Mask]) -> list[str]:
    other = cohort.gradable & (cohort.diagnoses == Diagnosis.OTHER)
    fewest = min(cohort.patient_count(other & training_rows(cohort, test)) for test in tests)
    if fewest >= MIN_PATIENTS or not other.any():
        return []
    return [
        f"A fold was trained on fewer than {MIN_PATIENTS} patients with another disease, so it "
        "could not answer other_abnormality."
    ]


def _method(scheme: str, cohort: Cohort) -> str:
    method = f"{describe_scheme(scheme).capitalize()} of the classifier and its limits."
    if test_only := sorted(set(cohort.sites[~cohort.fittable].tolist())):
        method += f" No dr or no_dr label of {', '.join(test_only)} was fitted to."
    return method


def _grade_recall(cohort: Cohort, predictions: Predictions) -> dict[str, Estimate | None]:
    counts, graded = measures.resample_patients(cohort.patients), predictions.grades != ""
    return {
        grade: measures.estimate(
            measures.mean(counts, predictions.grades == grade, graded & (cohort.grades == grade))
        )
        for grade in sorted(set(cohort.grades.tolist()) - {""})
    }


def _outcomes_changed(predictions: Predictions) -> dict[str, float]:
    refer = np.where(
        predictions.outcomes == Outcome.OTHER_ABNORMALITY, Outcome.DR, predictions.outcomes
    )
    changed = (refer != refer[:, :1]).mean(axis=0).round(4)
    return {
        view: share for view, share in zip(VIEWS, changed, strict=False) if view in STRESS_VIEWS
    }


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
