"""What a classifier says of each scan, and what ones that never saw its patient say."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from octdr.arrays import Floats, Mask
from octdr.classification import Classifier, Verdict
from octdr.evaluation.schemes import run_folds
from octdr.result import Outcome
from octdr.training.cohort import Cohort
from octdr.training.folds import Labels
from octdr.training.manifest import Diagnosis
from octdr.training.running import Runner
from octdr.training.views import TRAINING_VIEWS


@dataclass(frozen=True)
class Predictions:
    """Each array has a row a scan."""

    dr_probabilities: Floats
    """An ungradable scan has its fold's threshold."""
    outcomes: Labels
    """(scans, views): the scan itself, then any copies for a stress test."""
    stack_probabilities: Floats
    """Of the layer stack alone; one half for an ungradable scan."""
    grades: Labels
    reasons: Labels
    """Joined by spaces."""
    controls: Floats
    """The background-only model's probability of DR; NaN if none was fitted."""

    @classmethod
    def of(
        cls, verdicts: Sequence[Sequence[Verdict | None]], threshold: float, controls: Floats
    ) -> "Predictions":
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
            controls=controls,
        )

    def rows(self, kept: Mask) -> "Predictions":
        return Predictions(*(getattr(self, field.name)[kept] for field in fields(self)))


Fit = Callable[[Cohort], Classifier]


def cross_predict(
    cohort: Cohort, tests: Sequence[Mask], runner: Runner, fit: Fit
) -> tuple[Cohort, Predictions]:
    """The scans that were held out, in the cohort's order, and their predictions."""
    folds = run_folds("Cross-validating", partial(_predict, fit), cohort, tests, runner)
    return cohort.rows(np.any(tests, axis=0)), join_folds(folds, tests)


def join_folds(folds: Sequence[Predictions], tests: Sequence[Mask]) -> Predictions:
    order = np.argsort(np.concatenate([np.flatnonzero(test) for test in tests]))
    columns = (
        np.concatenate([getattr(fold, f.name) for fold in folds]) for f in fields(Predictions)
    )
    return Predictions(*(column[order] for column in columns))


def judge_cohort(classifier: Classifier, cohort: Cohort, controls: Floats) -> Predictions:
    """Of each scan, and of its copies for a stress test if it has them."""
    views = [0, *range(len(TRAINING_VIEWS), cohort.features.shape[1])]
    verdicts = [
        [classifier.judge_frame(features[view], gradable[view]) for view in views]
        for features, gradable in zip(cohort.features, cohort.gradable_views, strict=True)
    ]
    return Predictions.of(verdicts, classifier.threshold, controls)


def _predict(fit: Fit, training: Cohort, held_out: Cohort) -> Predictions:
    return judge_cohort(fit(training), held_out, _control(training, held_out))


def _control(training: Cohort, held_out: Cohort) -> Floats:
    """Unlike the model, the control learns from test-only sites: its job is to find any leak."""
    known = training.rows(training.diagnoses != Diagnosis.OTHER)
    trees = ExtraTreesClassifier(60, min_samples_leaf=3, random_state=0)
    trees.fit(known.backgrounds, known.diagnoses == Diagnosis.DR)
    return np.asarray(trees.predict_proba(held_out.backgrounds)[:, 1])
