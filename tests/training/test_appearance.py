from hashlib import sha256
from itertools import groupby

import numpy as np
import pytest
from typer.testing import CliRunner

from octdr.bundle import Bundle, Part
from octdr.cli import app
from octdr.markers import Macula
from octdr.markers.appearance import BM_ROW, STRIP_SHAPE, VITREOUS_LEVEL, Output, appearance_strip
from octdr.simulation import Condition, Scanner, simulate
from octdr.training.manifest import read_manifest
from octdr.training.running import Runner
from octdr.training.strips import MEMBERS, Strips, gather_strips


def test_the_shipped_network_answers_as_its_members_do_on_new_scans(bundle):
    network, errors = bundle.appearance_network, []
    for seed, condition in enumerate(Condition):
        macula = macula_of(bundle, simulate(seed, condition))
        members = np.array([network(macula, member) for member in range(MEMBERS)])
        errors.append(np.abs([network(macula), *members] - members.mean(axis=0)).mean(axis=1))
    served, *each = np.mean(errors, axis=0)
    assert served < np.mean(each)


def macula_of(bundle, scan):
    return Macula.of(bundle.network_segmenter.segment(scan.pixels))


def test_the_strip_hides_the_scanners_scale_tone_and_background(bundle):
    other = Scanner(width=700, height=800, axial_um=2.4, lateral_um=9, black=0.2, white=0.7)
    one, two = (appearance_strip(macula_of(bundle, simulate(2, scanner=s))) for s in (None, other))
    assert one.shape == STRIP_SHAPE
    assert not one[:15].any()
    assert np.median(one[BM_ROW - 2]) == pytest.approx(1 + VITREOUS_LEVEL, abs=0.15)
    assert np.corrcoef(one[:BM_ROW].ravel(), two[:BM_ROW].ravel())[0, 1] > 0.85


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("appearance")
    CliRunner().invoke(app, ["simulate", str(folder), "--count", "5"], catch_exceptions=False)
    lines = (folder / "manifest.csv").read_text().splitlines()
    kept = [line for line in lines if line.startswith(("path", "healthy", "oedema", "hole"))]
    (folder / "manifest.csv").write_text("\n".join(kept))
    return folder / "manifest.csv"


def test_every_copy_of_a_scan_is_kept_from_the_member_that_answers_for_it(bundle, manifest):
    entries = read_manifest(manifest)
    strips = gather_strips(entries, bundle, Runner(workers=1), effort=0)
    assert set(strips.held_out.values()) == set(range(MEMBERS))
    folds = list(strips.held_out.values())
    hosts = [fold for fold, entry in zip(folds, entries, strict=True) if entry.diagnosis == "no_dr"]
    real = strips.folds[strips.folds >= 0]
    assert real[np.diff(real, prepend=-1) != 0].tolist() == [f for f, _ in groupby(folds + hosts)]
    assert strips.signs[strips.folds >= 0, 1].sum() >= 5


def test_a_batch_pairs_copies_of_the_same_scans_from_outside_the_fold():
    pytest.importorskip("torch")
    from octdr.training.image_network import _batches

    scans = np.repeat([0, 2, 3, 7], [3, 1, 2, 3])
    images, ones = np.zeros((9, *STRIP_SHAPE)), np.ones((9, 3))
    strips = Strips(images, ones, ones, ones[:, 0], scans, folds=scans % 2, held_out={})
    first, second = np.split(next(_batches(strips, fold=0))[0], 2)
    assert scans[first].tolist() == scans[second].tolist()
    assert set(scans[first]) == {3, 7}
    assert (first != second).any()


def test_the_command_makes_a_network_that_serves_once_a_classifier_is_fitted(manifest, tmp_path):
    pytest.importorskip("torch")
    arguments = ["train-appearance", manifest, "--out", tmp_path / "new", "--effort", 0.001]
    arguments += ["--workers", 1, "--cache", tmp_path / "cache"]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    bundle = Bundle.load(tmp_path / "new")
    assert Part.CLASSIFIER not in bundle.parts
    network, macula = bundle.appearance_network, macula_of(bundle, simulate(0, Condition.HOLE))
    members = [network(macula, member) for member in range(MEMBERS)]
    assert np.shape([network(macula), *members]) == (1 + MEMBERS, len(Output))
    assert len({tuple(logits) for logits in members}) == MEMBERS
    digest = sha256((manifest.parent / "hole_0.png").read_bytes()).hexdigest()
    assert (network.member_for(digest) in range(MEMBERS), network.member_for("0" * 64)) == (
        True,
        None,
    )
