"""The papers' methods, their variants and our default, measured on the same folds.

Each is scored by its DR probability alone, since the papers know no findings and no other disease.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from octdr.arrays import Floats, Mask
from octdr.card import Estimate
from octdr.classification import Classifier
from octdr.classification.models import Encoder, probability
from octdr.evaluation import metrics
from octdr.evaluation.predictions import Predictions, run_folds
from octdr.result import Record
from octdr.training.cohort import Cohort, balancing_weights, plain_set
from octdr.training.fitting import EVEN_ODDS, fit_classifier
from octdr.training.manifest import Diagnosis
from octdr.training.papers import fit_deep_fusion, fit_encoders, variants_2021
from octdr.training.running import Runner

DEFAULT = "default"
FAMILIES = ["method", "departure", "marker", "fusion", "classifier", "grader"]
"""What a variant varies, in the order of the report's rows."""
MEASURES = ("sensitivity", "specificity", "f1", "accuracy", "auc", "auc_within_sites")


class Variant(NamedTuple):
    family: str
    method: str
    grade: str = ""
    """It predicts whether a scan has this grade, or, without one, whether it has DR."""


class MethodScore(Record):
    """The measures are those of `Figures`. One that the group cannot give is null."""

    family: str
    method: str
    sensitivity: Estimate | None
    specificity: Estimate | None
    f1: Estimate | None
    accuracy: Estimate | None
    auc: Estimate | None
    auc_within_sites: Estimate | None
    against_default: Estimate | None
    """The AUC difference: `auc_within_sites` minus the default's, on the same resamples."""


class GroupComparison(Record):
    group: str
    positive_scans: int
    negative_scans: int
    scores: list[MethodScore]


class Comparison(Record):
    detection: list[GroupComparison]
    """DR against no DR: all scans, each grade with its sites' healthy scans, test-only sites."""
    grading: list[GroupComparison]
    """Each grade that every fold learned against the rest of them, among gradable scans."""


def compare(cohort: Cohort, tests: Sequence[Mask], runner: Runner) -> Comparison:
    """Fits every variant in every fold. One that some fold cannot fit is left out."""
    tests = [test for test in tests if (cohort.diagnoses[test] != Diagnosis.OTHER).any()]
    folds = run_folds("Comparing methods", predict_variants, cohort, tests, runner)
    by_grade: dict[str, dict[Variant, Predictions]] = {}
    for variant in folds[0]:
        if all(variant in fold for fold in folds):
            joined = Predictions.of_folds([fold[variant] for fold in folds], tests)
            by_grade.setdefault(variant.grade, {})[variant] = joined
    cohort, detectors = cohort.rows(np.any(tests, axis=0)), by_grade.pop("")

    dr, wanted = cohort.diagnoses == Diagnosis.DR, {"all", *cohort.grades}
    groups = {name: rows for name, rows in metrics.dr_groups(cohort).items() if name in wanted}
    if not cohort.fittable.all():
        groups["test-only sites"] = groups["all"] & ~cohort.fittable
    graded = cohort.gradable & np.isin(cohort.grades, list(by_grade))
    # With two grades, the second's table would mirror the first's.
    grades = list(by_grade) if len(by_grade) > 2 else list(by_grade)[:-1]
    return Comparison(
        detection=[compare_on(name, cohort, rows, dr, detectors) for name, rows in groups.items()],
        grading=[compare_on(g, cohort, graded, cohort.grades == g, by_grade[g]) for g in grades],
    )


def compare_on(
    group: str, cohort: Cohort, rows: Mask, positive: Mask, variants: dict[Variant, Predictions]
) -> GroupComparison:
    """Scores `rows` only, as if the `positive` scans had DR and the others had none."""
    cohort = replace(cohort, diagnoses=np.where(positive, Diagnosis.DR, Diagnosis.NO_DR)).rows(rows)
    counts, scores = metrics.resample_patients(cohort.patients), []
    aucs = {
        variant.method: metrics.auc_within_sites(counts, each.dr_probabilities[rows], cohort)
        for variant, each in variants.items()
    }
    for variant in sorted(variants, key=lambda variant: FAMILIES.index(variant.family)):
        figures = metrics.score_group(group, cohort, variants[variant].rows(rows))
        difference = metrics.estimate(aucs[variant.method] - aucs[DEFAULT])
        scores.append(
            MethodScore(
                family=variant.family,
                method=variant.method,
                against_default=None if variant.method == DEFAULT else difference,
                **{name: getattr(figures, name) for name in MEASURES},
            )
        )
    yes, no = positive[rows].sum(), (~positive[rows]).sum()
    return GroupComparison(group=group, positive_scans=yes, negative_scans=no, scores=scores)


def predict_variants(training: Cohort, held_out: Cohort) -> dict[Variant, Predictions]:
    """An unreadable scan's features are zeros, which every model takes."""
    default, fitted = fit_classifier(training), training.rows(training.fittable & training.gradable)
    known, tested = fitted.rows(fitted.diagnoses != Diagnosis.OTHER), held_out.features[:, 0]
    examples = plain_set(known, known.diagnoses == Diagnosis.DR)
    encoders = fit_encoders(examples.inputs)

    def judged(classifier: Classifier) -> Predictions:
        scores = [classifier.judge(features, {}).dr_probability for features in tested]
        return thresholded(np.array(scores), held_out, classifier.threshold)

    features, gradable = fitted.features[:, :1], fitted.gradable_views[:, :1]
    uncopied = replace(fitted, features=features, gradable_views=gradable)
    # With one site and no grades, the weights do no more than make the two classes equal.
    blank = np.full(len(fitted), "")
    departures = {
        "the layer stack alone": thresholded(probability(default.stack(tested).overall), held_out),
        "without altered copies": judged(fit_classifier(uncopied)),
        "without site weights": judged(fit_classifier(replace(fitted, sites=blank, grades=blank))),
    }
    papers = [
        *variants_2021(examples, tested),
        ("method", "2018 paper", probability(fit_deep_fusion(encoders, examples)(tested))),
    ]
    return {
        Variant("method", DEFAULT): judged(default),
        **{Variant("departure", name): each for name, each in departures.items()},
        **{Variant(family, name): thresholded(scores, held_out) for family, name, scores in papers},
        **dict(_predict_grades(default, encoders, fitted, held_out)),
    }


def thresholded(scores: Floats, cohort: Cohort, threshold: float = EVEN_ODDS) -> Predictions:
    """An ungradable scan is put at the threshold."""
    scores = np.where(cohort.gradable, scores.ravel(), threshold)
    return Predictions.of_scores(scores, scores >= threshold, cohort.gradable)


def _predict_grades(
    default: Classifier, encoders: Sequence[Encoder], fitted: Cohort, held_out: Cohort
) -> Iterator[tuple[Variant, Predictions]]:
    """The default grader and the 2018 paper's second stage, unless there are too few grades."""
    if default.grader is None:
        return
    labels, tested = default.grader.labels, held_out.features[:, 0]
    graded = fitted.rows(np.isin(fitted.grades, labels))
    sets = [plain_set(graded, graded.grades == label) for label in labels]
    weighted = [replace(s, weights=balancing_weights(graded.sites, s.labels)) for s in sets]
    graders = {DEFAULT: default.grader(tested)}
    for name, each in (("2018 paper", sets), ("2018 paper with site weights", weighted)):
        odds = np.hstack([fit_deep_fusion(encoders, examples)(tested) for examples in each])
        graders[name] = probability(odds)
    for name, chances in graders.items():
        for index, label in enumerate(labels):
            chosen = chances.argmax(axis=1) == index
            predictions = Predictions.of_scores(chances[:, index], chosen, held_out.gradable)
            yield Variant("grader", name, label), predictions
