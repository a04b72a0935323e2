"""Calibration of a bundle that refers too much, on simulated scans."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from typer.testing import CliRunner

from octdr.bundle import Bundle, Part
from octdr.classification.npz import classifier_to_bytes
from octdr.cli import app
from octdr.errors import DatasetError
from octdr.pipeline import Pipeline
from octdr.simulation import Condition
from octdr.training import calibration
from octdr.training.fitting import fit_classifier
from tests.cohorts import made_up_cohort
from tests.scans import simulated_png


@pytest.fixture(scope="module")
def jumpy(bundle, tmp_path_factory):
    """A bundle that refers nearly every healthy eye, as one can on a new scanner."""
    folder = tmp_path_factory.mktemp("jumpy")
    classifier = classifier_to_bytes(replace(bundle.classifier, threshold=0.001))
    Bundle.of(bundle.parts | {Part.CLASSIFIER: classifier}, "1", bundle.manifest.card).save(folder)
    return folder


def calibrate(models, folder, condition, count):
    for seed in range(count):
        (folder / f"{seed}.png").write_bytes(simulated_png(condition, seed))
    rows = [f"{seed}.png,{seed},no_dr" for seed in range(count)]
    (folder / "scans.csv").write_text("\n".join(["path,patient,diagnosis", *rows]))
    arguments = ["calibrate", folder / "scans.csv", "--out", folder / "out", "--models", models]
    arguments += ["--workers", 1, "--cache", folder / "cache"]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_healthy_eyes_alone_cut_false_referrals_and_plain_disease_stays_referred(jumpy, tmp_path):
    printed = calibrate(jumpy, tmp_path, Condition.HEALTHY, 30).stdout
    old, new = Bundle.load(jumpy), Bundle.load(tmp_path / "out")
    healthy = [simulated_png(seed=seed) for seed in range(100, 120)]
    before, after = (np.mean([Pipeline(b).diagnose(x).refer for x in healthy]) for b in (old, new))
    assert before > 0.5
    assert after <= 0.2
    swollen = [simulated_png(Condition.OEDEMA, seed) for seed in (3, 26, 42)]
    assert [Pipeline(new).diagnose(scan).refer for scan in swollen] == [True] * 3
    assert [part for part in Part if old.parts.get(part) != new.parts.get(part)] == [
        Part.CLASSIFIER
    ]
    assert new.manifest.card.figures == old.manifest.card.figures
    assert "expect" in new.manifest.card.calibrations[0]
    assert new.manifest.card.calibrations[0] in printed


@pytest.mark.parametrize(
    ("condition", "count", "message"),
    [(Condition.OEDEMA, 30, "show disease"), (Condition.HEALTHY, 5, "about 30 healthy eyes")],
)
def test_scans_that_cannot_calibrate_are_refused(jumpy, tmp_path, condition, count, message):
    with pytest.raises(DatasetError, match=message):
        calibrate(jumpy, tmp_path, condition, count)
    assert not (tmp_path / "out").exists()


def test_two_mislabelled_controls_do_not_set_the_threshold():
    cohort = made_up_cohort(patients=60, effect=0.1, diagnoses=("no_dr", "dr"))
    training, new = (cohort.rows(rows) for rows in (np.arange(240) < 120, np.arange(240) >= 120))
    classifier, healthy = (
        replace(fit_classifier(training), threshold=0.01),
        new.diagnoses == "no_dr",
    )
    spoiled = new.rows(healthy | np.isin(np.arange(120), [2, 6]))
    spoiled = replace(spoiled, diagnoses=np.full(len(spoiled), "no_dr"))
    clean, shifted = (calibration.calibrate(classifier, c) for c in (new.rows(healthy), spoiled))
    assert logit(shifted.threshold) == pytest.approx(logit(clean.threshold), abs=1)
