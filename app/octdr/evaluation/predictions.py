"""What a classifier says of each scan: as it is served, or refitted without the scan's patient."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
import joblib
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from octdr.arrays import Floats, Mask
from octdr.bundle import Bundle
from octdr.classification import Classifier, Verdict
from octdr.errors import DatasetError, InputError
from octdr.pipeline import Pipeline
from octdr.reading.sources import read_scan
from octdr.result import Outcome
from octdr.training import extraction
from octdr.training.cohort import (
    MIN_PATIENTS,
    Cohort,
    Columns,
    Labels,
    deal_folds,
    distinct,
    require_both_classes,
)
from octdr.training.manifest import Diagnosis, canonical
from octdr.training.running import Runner
from octdr.training.views import LINED, STRESS_VIEWS, TRAINING_VIEWS, Traced

T = TypeVar("T")
Fit = Callable[[Cohort], Classifier]

NAMED_SCHEMES = {
    "loso": "leave-one-subject-out",
    "site": "leave-one-site-out",
    "pool": "leave-one-pool-out",
    "disease": "leave-one-other-disease-out",
}


@dataclass(frozen=True)
class Predictions(Columns):
    """One row for each scan."""

    dr_probabilities: Floats
    """An ungradable scan has its fold's threshold."""
    outcomes: Labels
    """(scans, views): the scan itself, then any copies for a stress test."""
    stack_probabilities: Floats
    """Of the layer stack alone; one half for an ungradable scan."""
    grades: Labels
    reasons: Labels
    """Joined by spaces."""
    background_probabilities: Floats
    """Of the control that sees only the background; NaN if none was fitted."""

    @classmethod
    def of(cls, verdicts: Sequence[Sequence[Verdict | None]], threshold: float) -> "Predictions":
        """From each scan's verdict on each of its views."""
        originals = [views[0] for views in verdicts]
        return cls(
            dr_probabilities=np.array([v.dr_probability if v else threshold for v in originals]),
            outcomes=np.array(
                [[(v.outcome if v else Outcome.UNGRADABLE).value for v in row] for row in verdicts]
            ),
            stack_probabilities=np.array([v.stack_probability if v else 0.5 for v in originals]),
            reasons=np.array([" ".join(v.reasons) if v else "" for v in originals]),
            grades=np.array([v.grade.label if v and v.grade else "" for v in originals]),
            background_probabilities=np.full(len(verdicts), np.nan),
        )

    @classmethod
    def of_scores(cls, scores: Floats, positive: Mask, gradable: Mask) -> "Predictions":
        """From a model that gives only a score and a yes or no."""
        outcomes = np.select([~gradable, positive], [Outcome.UNGRADABLE, Outcome.DR], Outcome.NO_DR)
        unknown, blank = np.full(len(scores), np.nan), np.full(len(scores), "")
        return cls(scores, outcomes[:, None], unknown, blank, blank, unknown)

    @classmethod
    def of_folds(cls, folds: Sequence["Predictions"], tests: Sequence[Mask]) -> "Predictions":
        """The held-out scans of every fold, in the cohort's order."""
        columns = (np.concatenate([getattr(fold, f.name) for fold in folds]) for f in fields(cls))
        return cls(*columns).rows(np.argsort(np.nonzero(np.array(tests))[1]))

    @property
    def graded(self) -> Mask:
        return np.asarray(self.outcomes[:, 0] != Outcome.UNGRADABLE)


@dataclass(frozen=True)
class Scheme:
    """A way to hold scans out. No scan of a held-out patient is trained on."""

    name: str
    """A number of folds, or one of `NAMED_SCHEMES`."""
    seed: int = 0
    pools: Sequence[str] = ()
    """Globs over the sites' names. The `pool` scheme holds out the sites of each together."""

    def __post_init__(self) -> None:
        if self.name not in NAMED_SCHEMES and not (self.name.isdecimal() and int(self.name) >= 2):
            names = ", ".join(NAMED_SCHEMES)
            raise DatasetError(f"--folds takes a number from 2 up, or one of {names}.")

    def __str__(self) -> str:
        if self.name in NAMED_SCHEMES:
            return f"{NAMED_SCHEMES[self.name]} cross-validation"
        return f"{self.name}-fold cross-validation by patient"

    def held_out_sets(self, cohort: Cohort) -> list[Mask]:
        require_both_classes(cohort, MIN_PATIENTS + 1)
        labels, by_disease = self._fold_labels(cohort), self.name == "disease"
        tests = [labels == name for name in distinct(labels)]
        if len(tests) < (1 if by_disease else 2):
            needs = "other scans with a detail" if by_disease else "two or more sites"
            raise DatasetError(f"--folds {self.name} needs {needs} in the manifest.")
        try:
            for test in tests:
                require_both_classes(_without_patients(cohort, test), MIN_PATIENTS)
        except DatasetError as error:
            raise DatasetError(f"Too few patients for {self}. In one fold: {error}") from error
        return tests

    def _fold_labels(self, cohort: Cohort) -> Labels:
        match self.name:
            case "loso":
                return cohort.patients
            case "disease":
                return np.where(cohort.diagnoses == Diagnosis.OTHER, cohort.details, "")
            case "pool" if self.pools:
                pooled = [in_pool(pool, cohort.sites) for pool in self.pools]
                return np.select(pooled, self.pools, cohort.sites)
            case "site" | "pool":
                return cohort.sites
        count = min(int(self.name), len(cohort))
        return deal_folds(cohort.patients, cohort.strata, count, self.seed).astype(str)


def in_pool(pool: str, sites: Collection[str]) -> Mask:
    return np.array([fnmatchcase(site, canonical(pool)) for site in sites], bool)


def run_folds(
    title: str,
    job: Callable[[Cohort, Cohort], T],
    cohort: Cohort,
    tests: Sequence[Mask],
    runner: Runner,
) -> list[T]:
    """`job(training scans, held-out scans)` for each held-out set."""
    key = joblib.hash((job, cohort))
    calls = [(key, test, job, cohort) for test in tests]
    return runner.map(title, _run_fold, calls, ignore=["job", "cohort"])


def cross_predict(cohort: Cohort, tests: Sequence[Mask], runner: Runner, fit: Fit) -> Predictions:
    """Of the scans that are held out."""
    folds = run_folds("Cross-validating", partial(_fit_and_predict, fit), cohort, tests, runner)
    return Predictions.of_folds(folds, tests)


def predict(classifier: Classifier, cohort: Cohort) -> Predictions:
    """Of each measured scan, and of its copies for a stress test if it has them."""
    views = [0, *range(len(TRAINING_VIEWS), cohort.features.shape[1])]
    verdicts = [
        [classifier.judge_frame(features[view], gradable[view]) for view in views]
        for features, gradable in zip(cohort.features, cohort.gradable_views, strict=True)
    ]
    return Predictions.of(verdicts, classifier.threshold)


def predict_as_served(
    cohort: Cohort, bundle: Bundle, runner: Runner, stress: bool = False
) -> tuple[Predictions, Labels]:
    """Of each file, through the pipeline that serves it; and each file's quality problems."""
    with extraction.shared(bundle) as (_, models):
        calls = [
            ((digest, bundle.info.sha256), stress, Path(path), models)
            for digest, path in zip(cohort.digests.tolist(), cohort.paths, strict=True)
        ]
        diagnosed = runner.map("Diagnosing", _diagnose, calls, ignore=["path", "models"])
    verdicts, problems = zip(*diagnosed, strict=True)
    return Predictions.of(verdicts, bundle.classifier.threshold), np.array(problems)


def _without_patients(cohort: Cohort, test: Mask) -> Cohort:
    return cohort.rows(~np.isin(cohort.patients, cohort.patients[test]))


def _run_fold(_key: Any, test: Mask, job: Callable[[Cohort, Cohort], T], cohort: Cohort) -> T:
    return job(_without_patients(cohort, test), cohort.rows(test))


def _fit_and_predict(fit: Fit, training: Cohort, held_out: Cohort) -> Predictions:
    # Unlike the model, the control learns from test-only sites: its job is to find any leak.
    known = training.rows(training.diagnoses != Diagnosis.OTHER)
    control = ExtraTreesClassifier(60, min_samples_leaf=3, random_state=0)
    control.fit(known.backgrounds, known.diagnoses == Diagnosis.DR)
    leaked = control.predict_proba(held_out.backgrounds)[:, 1]
    return replace(predict(fit(training), held_out), background_probabilities=leaked)


def _diagnose(
    _key: tuple[str, str], stress: bool, path: Path, models: Path
) -> tuple[list[Verdict | None], str]:
    """A verdict for the file and for each altered copy, and why the file has none."""
    pipeline, views = _pipeline(models), list(STRESS_VIEWS.values()) * stress
    try:
        examined = pipeline.examine(read_scan(path))
    except (OSError, InputError) as error:
        return [None] * (1 + len(views)), extraction.unreadable(error)
    traced = Traced(examined.scan.pixels, examined.boundaries[LINED])
    copies = (pipeline.examine(cv2.imencode(".bmp", view(traced))[1].tobytes()) for view in views)
    verdicts = [each.judgement.verdict if each.judgement else None for each in (examined, *copies)]
    return verdicts, ", ".join(problem.code for problem in examined.quality.problems)


@lru_cache(maxsize=1)
def _pipeline(models: Path) -> Pipeline:
    return Pipeline(extraction.analyser_of(models).bundle)
