"""Whole comparisons are slow, so tests/cli/test_grades.py runs the only one with real fits."""

from dataclasses import replace

import numpy as np
import pytest

from octdr.errors import DatasetError
from octdr.evaluation.comparison import compare, comparison_tables, run
from octdr.evaluation.comparison.answers import DEFAULT, Answers, Family, answers_of
from octdr.training.classifier import gradable_labels
from octdr.training.running import Runner
from tests.cohorts import made_up_cohort

RUNNER = Runner(workers=1)


def tell_the_truth(training, held_out):
    assert not np.isin(held_out.patients, training.patients).any()
    yes = {grade: held_out.grades == grade for grade in gradable_labels(training)}
    return [
        answers_of(Family.METHOD, DEFAULT, (held_out.diagnoses == "dr") * 1.0, held_out),
        *(Answers(Family.GRADER, DEFAULT, rows * 1.0, rows, grade) for grade, rows in yes.items()),
    ]


@pytest.fixture(autouse=True)
def _truthful_methods(monkeypatch):
    monkeypatch.setattr(run, "ask_every_method", tell_the_truth)


@pytest.mark.parametrize("scheme", ["2", "loso"])
def test_each_answer_is_scored_against_its_own_scan_and_other_diseases_are_not(scheme):
    cohort = made_up_cohort(patients=20)
    comparison = compare(replace(cohort, fittable=np.arange(120) >= 12), scheme, RUNNER)
    sizes = [(c.group, c.positive_scans, c.negative_scans) for c in comparison.detection]
    assert sizes == [
        ("all", 40, 40),
        ("mild", 20, 20),
        ("severe", 20, 20),
        ("test-only sites", 4, 4),
    ]
    assert [compared.group for compared in comparison.grading] == ["mild"]
    for table in comparison_tables(comparison):
        assert table.rows[0][table.header.index("Accuracy")].startswith("1.000 (")


def test_a_grade_that_some_fold_could_not_learn_is_not_graded():
    comparison = compare(made_up_cohort(patients=20), "site", RUNNER)
    assert (len(comparison.detection), comparison.grading) == (3, [])


def test_holding_out_only_other_diseases_is_refused():
    with pytest.raises(DatasetError, match="holds out no DR"):
        compare(made_up_cohort(), "disease", RUNNER)
