"""The 2018 paper's three classes, from a manifest to a diagnosis. Every scan is simulated."""

import json

import pytest
from typer.testing import CliRunner

from octdr.bundle import Bundle
from octdr.classification.features import PAPER
from octdr.cli import app
from octdr.pipeline import Pipeline
from octdr.simulation.grades import Stage, simulate_stage
from octdr.training.papers import SVM_RIVALS
from tests.scans import encode

GRADES = ["mild_moderate", "subclinical"]


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """The arguments that `train` and `evaluate` share."""
    folder = tmp_path_factory.mktemp("graded")
    run("simulate", folder / "scans", "--graded", "--count", 40)
    return [
        folder / "scans/manifest.csv",
        "--folds",
        2,
        "--workers",
        1,
        "--cache",
        folder / "cache",
    ]


def test_a_trained_bundle_gives_new_eyes_the_three_classes(dataset, tmp_path):
    run("train", *dataset, "--out", tmp_path / "bundle")
    run("simulate", tmp_path / "new", "--graded", "--count", 36, "--seed", 1000)
    trained = Bundle.load(tmp_path / "bundle")
    pipeline = Pipeline(trained)
    assert trained.manifest.card.grades == GRADES
    for stage, expected in [("healthy", "no_dr"), *zip(GRADES, GRADES, strict=True)]:
        results = [pipeline.diagnose(p.read_bytes()) for p in tmp_path.glob(f"new/{stage}_*.png")]
        classes = [result.grade.label if result.grade else result.outcome for result in results]
        assert classes.count(expected) >= 2 / 3 * 36, classes


def test_the_shipped_bundle_claims_no_grade_that_only_simulated_eyes_have(bundle):
    assert bundle.classifier.grader.labels == ["dr_with_oedema", "dr_without_oedema"]


def test_every_method_is_compared_in_the_terminal_the_json_and_the_page(
    dataset, tmp_path, monkeypatch
):
    # Forests take as long as all the rest, and have a test of their own.
    monkeypatch.delitem(SVM_RIVALS, "random forest")
    printed = run("evaluate", *dataset, "--compare", "--out", tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    detection, (grading,) = report["comparison"]["detection"], report["comparison"]["grading"]
    assert [compared["group"] for compared in detection] == ["all", *GRADES]
    scores = {score["method"]: score for score in detection[0]["scores"]}
    assert len(scores) == 3 + 3 + 4 + 9 + 2
    assert scores["default"]["auc"] == report["figures"][0]["auc"]
    assert scores["2021 paper"]["auc"] == scores["network, then network"]["auc"]
    for method in ("default", "2021 paper", "2018 paper", "the layer stack alone"):
        assert scores[method]["auc"]["value"] > 0.8, method
    assert [score["auc"]["value"] > 0.7 for score in grading["scores"]] == [True] * 3
    for text in (printed, (tmp_path / "report.html").read_text()):
        assert "naive Bayes" in text
        assert "AUC difference" in text
        assert "Graders compared: mild_moderate against the rest" in text


@pytest.mark.parametrize("method", ["2021", "2018"])
def test_each_papers_own_classifier_is_served_with_the_sites_grades(dataset, tmp_path, method):
    run("train", *dataset, "--method", method, "--out", tmp_path)
    pipeline = Pipeline(Bundle.load(tmp_path))
    classifier = pipeline.bundle.classifier
    assert (classifier.retina, classifier.appearance, classifier.differential) == (None,) * 3
    assert (classifier.autoencoders is not None) == (method == "2018")
    assert set(classifier.stack.marker_svms.names) == set(PAPER)
    healthy, diseased = (
        [pipeline.diagnose(encode(simulate_stage(2000 + n, stage).pixels)) for n in range(8)]
        for stage in (Stage.HEALTHY, Stage.MILD_MODERATE)
    )
    assert sum(result.dr_probability < 0.5 for result in healthy) >= 6
    assert sum(result.dr_probability > 0.5 for result in diseased) >= 6
    assert {result.grade.label for result in diseased if result.grade} <= set(GRADES)
