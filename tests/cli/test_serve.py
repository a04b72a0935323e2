import json
import shutil
import subprocess
from importlib.resources import files

import pytest

from octdr.bundle import Bundle, Part
from tests.server import OCTDR, PATIENCE_S, environment, free_port


def refusal(*arguments):
    command = [OCTDR, "serve", "--port", str(free_port()), "--workers", "1", *arguments]
    run = subprocess.run(
        command, env=environment(), capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert run.returncode == 1
    assert run.stderr.startswith("Error: ")
    assert "Traceback" not in run.stdout + run.stderr
    return run.stderr


@pytest.fixture
def models(tmp_path):
    return shutil.copytree(files("octdr_models"), tmp_path / "models")


def test_an_open_address_needs_keys():
    assert "OCTDR_API_KEYS" in refusal("--host", "0.0.0.0")


def test_a_damaged_bundle_stops_start_up(models):
    network = next(models.glob("*.onnx"))
    network.write_bytes(network.read_bytes()[:-1])
    assert network.name in refusal("--models", models)


def test_new_networks_without_their_classifier_stop_start_up(bundle, tmp_path):
    Bundle.of(bundle.parts | {Part.CLASSIFIER: b""}, "new", bundle.manifest.card).save(tmp_path)
    assert "octdr train" in refusal("--models", tmp_path)


def test_a_newer_bundle_stops_start_up(models):
    manifest = json.loads((models / "manifest.json").read_text())
    (models / "manifest.json").write_text(json.dumps(manifest | {"format_version": 999}))
    assert "999" in refusal("--models", models)


def test_a_bad_certificate_stops_start_up(tmp_path):
    (tmp_path / "cert.pem").write_text("not a certificate")
    assert "PEM" in refusal("--tls-cert", tmp_path / "cert.pem")
