"""What models that never saw a scan's patient say about it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from octdr.arrays import Floats, Mask
from octdr.evaluation.schemes import run_folds
from octdr.result import Outcome
from octdr.training.classifier import fit_classifier
from octdr.training.cohort import Cohort
from octdr.training.folds import Labels
from octdr.training.manifest import Diagnosis
from octdr.training.running import Runner


@dataclass(frozen=True)
class Predictions:
    """Each array has a row a scan."""

    dr_probabilities: Floats
    """An ungradable scan has its fold's threshold."""
    outcomes: Labels
    """(scans, views)"""
    stack_probabilities: Floats
    """Of the layer stack alone; one half for an ungradable scan."""
    grades: Labels
    reasons: Labels
    """Joined by spaces."""
    controls: Floats
    """The background-only model's probability of DR."""

    def rows(self, kept: Mask) -> "Predictions":
        return Predictions(*(getattr(self, field.name)[kept] for field in fields(self)))


def cross_predict(
    cohort: Cohort, tests: Sequence[Mask], runner: Runner
) -> tuple[Cohort, Predictions]:
    """The scans that were held out, in the cohort's order, and their predictions."""
    folds = run_folds("Cross-validating", _predict, cohort, tests, runner)
    order = np.argsort(np.concatenate([np.flatnonzero(test) for test in tests]))
    columns = (
        np.concatenate([getattr(fold, f.name) for fold in folds]) for f in fields(Predictions)
    )
    return cohort.rows(np.any(tests, axis=0)), Predictions(*(column[order] for column in columns))


def _predict(training: Cohort, held_out: Cohort) -> Predictions:
    classifier = fit_classifier(training)
    verdicts = [
        [classifier.judge_frame(*view) for view in zip(*views, strict=True)]
        for views in zip(held_out.features, held_out.gradable_views, strict=True)
    ]
    originals = [views[0] for views in verdicts]
    return Predictions(
        dr_probabilities=np.array(
            [v.dr_probability if v else classifier.threshold for v in originals]
        ),
        outcomes=np.array(
            [[(v.outcome if v else Outcome.UNGRADABLE).value for v in views] for views in verdicts]
        ),
        stack_probabilities=np.array([v.stack_probability if v else 0.5 for v in originals]),
        reasons=np.array([" ".join(v.reasons) if v else "" for v in originals]),
        grades=np.array([v.grade.label if v and v.grade else "" for v in originals]),
        controls=_control(training, held_out),
    )


def _control(training: Cohort, held_out: Cohort) -> Floats:
    """Unlike the model, the control learns from test-only sites: its job is to find any leak."""
    known = training.rows(training.diagnoses != Diagnosis.OTHER)
    trees = ExtraTreesClassifier(60, min_samples_leaf=3, random_state=0)
    trees.fit(known.backgrounds, known.diagnoses == Diagnosis.DR)
    return np.asarray(trees.predict_proba(held_out.backgrounds)[:, 1])
