"""A clinic's path: simulate, train, evaluate, score and use the bundle."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from octdr.bundle import Bundle, Part


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("clinic")


@pytest.fixture(scope="module")
def run(folder):
    def run(*arguments, status=0, **variables):
        command = [Path(sys.executable).with_name("octdr"), *arguments]
        environment = {"OCTDR_CACHE": str(folder / "cache"), **variables}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def trained(run, folder):
    run("simulate", "scans", "--count", "8")
    (folder / "scans" / "broken.png").write_text("not a scan")
    shutil.copy(folder / "scans" / "healthy_0.png", folder / "scans" / "copy.png")
    with (folder / "scans" / "manifest.csv").open("a") as manifest:
        manifest.write("broken.png,x,simulated,dr\nmissing.png,y,simulated,dr\n")
        manifest.write("copy.png,z,simulated,no_dr\n")
    return run("train", "scans/manifest.csv", "--out", "ours", "--version", "ours-1")


def test_training_lists_unreadable_scans_and_writes_a_bundle_that_serves(run, folder, trained):
    assert "broken.png: unreadable" in trained.stderr
    assert "missing.png: unreadable: No such file" in trained.stderr
    overall = Bundle.load(folder / "ours").manifest.card.figures[0]
    assert (overall.no_dr_scans, overall.no_dr_patients) == (9, 8)
    result = json.loads(run("diagnose", "scans/oedema_1.png", "--models", "ours", "--json").stdout)
    assert (result["refer"], result["model"]["version"]) == (True, "ours-1")


@pytest.mark.parametrize("folds", [[], ["--folds", "4"]])
def test_evaluation_writes_both_reports(run, folder, trained, folds):
    run("evaluate", "scans/manifest.csv", *folds)
    report = json.loads((folder / "evaluation" / "report.json").read_text())
    assert report["figures"][0]["ungradable"] == 2
    assert report["figures"][0]["auc"]["value"] > 0.8
    assert "<svg" in (folder / "evaluation" / "report.html").read_text()


def test_training_on_few_scans_keeps_the_other_disease_model_and_shows_both_bundles(
    folder, trained
):
    ours, shipped = (Bundle.load(path).classifier for path in (folder / "ours", None))
    kept, original = (each.differential.not_healthy.linear.weights for each in (ours, shipped))
    assert (kept == original).all()
    assert "Kept the model of other diseases" in trained.stdout
    assert "Specificity, old" in trained.stdout


def test_evaluation_scores_the_served_bundle_and_pictures_its_errors(run, folder, trained):
    rows = [f"scans/oedema_{n}.png,p{n},{'dr' if n < 5 else 'no_dr'}" for n in range(8)]
    (folder / "swapped.csv").write_text("\n".join(["path,patient,diagnosis", *rows]))
    done = run("evaluate", "swapped.csv", "--models", "ours", "--out", "swapped", "--stress")
    report = json.loads((folder / "swapped" / "report.json").read_text())
    figures = report["figures"][0]
    assert figures["sensitivity"] == pytest.approx({"value": 1, "low": 0.478, "high": 1}, abs=1e-3)
    assert figures["specificity"]["value"] == 0
    assert report["predictive_values"]["positive"]["value"] == pytest.approx(0.1)
    assert report["outcomes_changed"]["mirrored"] == 0
    assert "8 of these 8 scans were in the bundle's training data" in done.stdout
    assert (folder / "swapped" / "report.html").read_text().count("data:image/jpeg") == 3


def test_evaluation_of_one_class_gives_the_figures_that_exist(run, folder, trained):
    (folder / "one.csv").write_text("path,patient,diagnosis\nscans/healthy_1.png,p,no_dr\n")
    run("evaluate", "one.csv", "--out", "one")
    figures = json.loads((folder / "one" / "report.json").read_text())["figures"][0]
    assert (figures["auc"], figures["sensitivity"], figures["no_dr_scans"]) == (None, None, 1)
    assert figures["specificity"]["high"] - figures["specificity"]["low"] > 0.9


def test_a_name_that_the_terminal_cannot_show_is_escaped(run, folder, trained):
    rows = "path,patient,diagnosis,site\nscans/healthy_1.png,p,no_dr,Zürich\n"
    (folder / "site.csv").write_text(rows, encoding="utf-8")
    done = run("evaluate", "site.csv", "--out", "site", PYTHONIOENCODING="ascii")
    assert r"no_dr, site z\xfcrich" in done.stdout


def test_a_failed_run_leaves_the_bundle_as_it_was(run, folder, trained):
    before = Bundle.load(folder / "ours")
    (folder / "one.csv").write_text("path,patient,diagnosis\nscans/healthy_1.png,p,no_dr\n")
    assert "at least 5 patients" in run("train", "one.csv", "--out", "ours", status=1).stderr
    assert Bundle.load(folder / "ours") == before


def test_a_mistyped_pool_stops_training_before_any_scan_is_measured(run, trained):
    pools = "--pool", "Simul*", "--pool", "nowhere"
    failed = run("train", "scans/manifest.csv", "--out", "ours", *pools, status=1)
    assert failed.stderr.startswith("Error: --pool 'nowhere' matches no site")


def test_holding_out_only_other_diseases_leaves_nothing_to_compare(run, trained):
    failed = run("evaluate", "scans/manifest.csv", "--folds", "disease", "--compare", status=1)
    assert "holds out no DR" in failed.stderr


def test_simulated_boundaries_can_be_scored_and_made_into_an_atlas(run, folder, trained):
    scores = json.loads(run("score-layers", "scans", "--match", "healthy_*", "--json").stdout)
    assert (scores["scans"], len(scores["layers"])) == (8, 12)
    assert scores["mean_error_px"] < 0.7
    shutil.copytree(folder / "ours", folder / "atlas")
    run("train-atlas", "scans", "--match", "healthy_*", "--out", "atlas")
    bundle = Bundle.load(folder / "ours")
    changed = [
        p for p, data in Bundle.load(folder / "atlas").parts.items() if data != bundle.parts[p]
    ]
    assert changed == [Part.ATLAS]


def test_simulate_overwrites_nothing(run, trained):
    assert "not empty" in run("simulate", "scans", status=2).stderr
