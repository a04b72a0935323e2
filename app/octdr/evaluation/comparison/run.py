"""Fits every method in every fold, and gathers their scores."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from octdr.arrays import Mask
from octdr.classification.models import probability
from octdr.errors import DatasetError
from octdr.evaluation.comparison import departures, graders, paper_2021
from octdr.evaluation.comparison.answers import (
    Answers,
    Family,
    answers_of,
    joined_folds,
    originals,
)
from octdr.evaluation.comparison.scores import GroupComparison, compare_on
from octdr.evaluation.groups import dr_groups
from octdr.evaluation.report import Report
from octdr.evaluation.schemes import held_out_sets, run_folds
from octdr.result import Record
from octdr.training.autoencoders import fit_deep_fusion, fit_encoders
from octdr.training.classifier import fit_classifier
from octdr.training.cohort import Cohort
from octdr.training.manifest import Diagnosis
from octdr.training.running import Runner
from octdr.training.training_set import plain_set


class Comparison(Record):
    detection: list[GroupComparison]
    """DR against no DR: all scans, each grade with its sites' healthy scans, test-only sites."""
    grading: list[GroupComparison]
    """Each grade that every fold learned against the rest of them, among gradable scans."""


class ComparedReport(Report):
    comparison: Comparison


def require_comparable(scheme: str) -> None:
    if scheme == "disease":
        raise DatasetError("--folds disease holds out no DR for --compare to score. Drop either.")


def compare(cohort: Cohort, scheme: str, runner: Runner, seed: int = 0) -> Comparison:
    """The folds are those of `evaluate` with the same scheme and seed."""
    require_comparable(scheme)
    scored = cohort.diagnoses != Diagnosis.OTHER
    tests = [test for test in held_out_sets(cohort, scheme, seed) if (test & scored).any()]
    answers = defaultdict[tuple[str, str], list[Answers]](list)
    for fold in run_folds("Comparing methods", ask_every_method, cohort, tests, runner):
        for one in fold:
            answers[one.grade, one.method].append(one)
    by_question = defaultdict[str, list[Answers]](list)
    for (grade, _), folds in answers.items():
        if len(folds) == len(tests):
            by_question[grade].append(joined_folds(folds, tests))
    cohort = cohort.rows(np.any(tests, axis=0))
    return Comparison(
        detection=_detection(cohort, by_question.pop("")), grading=_grading(cohort, by_question)
    )


def ask_every_method(training: Cohort, held_out: Cohort) -> list[Answers]:
    default, fitted = fit_classifier(training), training.rows(training.fittable & training.gradable)
    known = fitted.rows(fitted.diagnoses != Diagnosis.OTHER)
    examples = plain_set(known, known.diagnoses == Diagnosis.DR)
    encoders = fit_encoders(examples.inputs)
    deep_fusion = probability(fit_deep_fusion(encoders, examples)(originals(held_out)))
    return [
        *departures.method_answers(default, fitted, held_out),
        *paper_2021.method_answers(examples, held_out),
        answers_of(Family.METHOD, "2018 paper", deep_fusion, held_out),
        *graders.method_answers(default, encoders, fitted, held_out),
    ]


def _detection(cohort: Cohort, answers: Sequence[Answers]) -> list[GroupComparison]:
    dr, wanted = cohort.diagnoses == Diagnosis.DR, {"all", *cohort.grades}
    groups: dict[str, Mask] = {n: rows for n, rows in dr_groups(cohort).items() if n in wanted}
    if not cohort.fittable.all():
        groups["test-only sites"] = groups["all"] & ~cohort.fittable
    return [compare_on(name, cohort, rows, dr, answers) for name, rows in groups.items()]


def _grading(cohort: Cohort, by_grade: dict[str, list[Answers]]) -> list[GroupComparison]:
    if len(by_grade) < 2:
        return []
    rows = cohort.gradable & np.isin(cohort.grades, list(by_grade))
    # Of two grades, the second's compared would be the first's in a mirror.
    grades = list(by_grade)[: 1 if len(by_grade) == 2 else None]
    return [compare_on(g, cohort, rows, cohort.grades == g, by_grade[g]) for g in grades]
