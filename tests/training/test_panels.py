from importlib.resources import files

import numpy as np
import pytest
from typer.testing import CliRunner

from octdr.cli import app
from octdr.inference import open_session
from octdr.reading.pictures.cropping import MAP_SHAPE, overview
from octdr.simulation import simulate
from tests.scans import simulated_png

pytest.importorskip("torch")


def test_the_command_writes_a_network_that_the_reader_can_run(tmp_path):
    (tmp_path / "scan.png").write_bytes(simulated_png())
    (tmp_path / "manifest.csv").write_text("path,patient,diagnosis\nscan.png,a,\n")
    out = tmp_path / "panels.onnx"
    arguments = [str(tmp_path / "manifest.csv"), "--out", str(out), "--effort", "0.0002"]
    assert CliRunner().invoke(app, ["train-panels", *arguments]).exit_code == 0
    inputs = {"overview": overview(simulate().pixels)[None]}
    (maps,) = open_session(out.read_bytes()).run(None, inputs)
    assert maps.shape == (1, 2, *MAP_SHAPE)
    assert np.isfinite(maps).all()


def test_the_shipped_network_finds_the_panels_of_new_screenshots():
    from octdr.training.panels import score_panels

    onnx = (files("octdr.reading.pictures") / "panels.onnx").read_bytes()
    passed = score_panels(onnx, [simulate(seed).pixels for seed in range(5)], screenshots=60)
    assert all(passed["Plain scans left whole"])
    assert np.mean(passed["One B-scan: left and right placed"]) > 0.8
