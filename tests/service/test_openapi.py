"""schemathesis against the running server. OCTDR_TEST_FUZZ_EXAMPLES makes the run longer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import schemathesis
from hypothesis import given
from hypothesis import strategies as st

from octdr.options import ReportFormat
from octdr.simulation import simulate
from tests.dicoms import opt_dicom
from tests.server import environment


@pytest.fixture(scope="module")
def schema(server):
    return schemathesis.openapi.from_url(f"{server.url}/openapi.json")


def test_generated_requests_find_no_5xx_and_no_departure(server, tmp_path):
    """Random bytes are valid by the schema and are no scan, so their refusal is not a fault."""
    # Its own list of refusals lacks the 413 that a visit of too many files gets.
    refusals = "[checks.negative_data_rejection]\nexpected-statuses = [400, 405, 413, 422]"
    (tmp_path / "schemathesis.toml").write_text(refusals)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{server.url}/openapi.json", "--seed", "1", "--checks", "all"),
        *("--exclude-checks", "positive_data_acceptance", "--phases", "examples,coverage,fuzzing"),
        *("--max-examples", os.environ.get("OCTDR_TEST_FUZZ_EXAMPLES", "20")),
    ]
    run = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("/diagnose", {"include": "boundaries,markers,thickness_map,image"}),
        *(("/diagnose", {"format": format.value}) for format in list(ReportFormat)[1:]),
        ("/report", {}),
        ("/segment", {}),
    ],
)
def test_answers_to_a_scan_fit_the_schema(schema, path, query):
    scan = opt_dicom(simulate().pixels)
    case = schema[path]["POST"].Case(query=query, body=scan, media_type="application/octet-stream")
    response = case.call()
    assert response.status_code == 200
    checks = schemathesis.checks
    fits = [checks.content_type_conformance, checks.response_schema_conformance]
    case.validate_response(response, [*fits, checks.response_headers_conformance])


@given(st.data())
def test_generated_parameters_with_a_readable_scan_find_no_5xx(schema, png, data):
    operation = schema[data.draw(st.sampled_from(["/diagnose", "/segment"]))]["POST"]
    query = data.draw(operation.as_strategy()).query
    case = operation.Case(query=query, body=png, media_type="application/octet-stream")
    assert case.call().status_code in {200, 422}


def test_the_examples_keep_their_nulls(client):
    answers = client.get("/openapi.json").json()["paths"]["/diagnose"]["post"]["responses"]
    examples = answers["200"]["content"]["application/json"]["examples"]
    assert examples["ungradable"]["value"]["refer"] is None


def test_a_generated_client_finds_bytes_first_at_report(client, png):
    answers = client.get("/openapi.json").json()["paths"]["/report"]["post"]["responses"]
    assert next(iter(answers["200"]["content"])) == "application/octet-stream"
    for route in ("/report", "/visit/report"):
        assert client.post(route, files={"file": png}).content.startswith(b"%PDF")
