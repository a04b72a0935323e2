"""Runs the examples of docs/integration.md, as written, against a running service."""

import json
import re
import sys
from pathlib import Path

import pytest
from pydicom import dcmread

from octdr.simulation import simulate
from tests.dicoms import opt_dicom
from tests.reporting.tools import require, run
from tests.scans import simulated_png
from tests.server import environment, running_server

PAGE = (Path(__file__).parents[1] / "docs" / "integration.md").read_text()
KEY = "key-for-the-examples"


@pytest.fixture(scope="module")
def server():
    with running_server(env={"OCTDR_API_KEYS": KEY}) as server:
        yield server


@pytest.fixture
def run_examples(server, tmp_path):
    (tmp_path / "scan.png").write_bytes(simulated_png())
    (tmp_path / "scan.dcm").write_bytes(opt_dicom(simulate().pixels))

    def printed_by(language, interpreter):
        page = PAGE.replace("http://127.0.0.1:8000", server.url)
        options = {"cwd": tmp_path, "env": environment({"OCTDR_KEY": KEY}), "text": True}
        examples = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
        return [run(interpreter, "-c", example, **options).stdout for example in examples]

    return printed_by


def test_the_curl_examples(run_examples, tmp_path):
    require("curl")
    run_examples("bash", "bash")
    scan = json.loads((tmp_path / "result.json").read_text())["scan"]
    assert (scan["laterality"], scan["axial_um"]) == ("R", 3.9)
    assert "P-0042" in run("pdftotext", tmp_path / "report.pdf", "-", text=True).stdout
    report, source = dcmread(tmp_path / "report.dcm"), dcmread(tmp_path / "scan.dcm")
    assert (report.Modality, report.StudyInstanceUID) == ("SR", source.StudyInstanceUID)


def test_the_python_example(run_examples, tmp_path):
    (printed,) = run_examples("python", sys.executable)
    diagnosis, refusal = printed.splitlines()
    assert re.fullmatch(r"(Refer|No referral): [\d.e-]+", diagnosis)
    assert json.loads((tmp_path / "report.fhir.json").read_text())["resourceType"] == "Bundle"
    assert refusal.startswith("unreadable_file ")
