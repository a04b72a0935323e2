import asyncio
import hashlib
import json
import logging
import sys
from uuid import UUID

import httpx
import numpy as np
import pytest

from octdr.service.monitoring import JsonFormatter, Observer
from tests.scans import encode
from tests.service.wire import metric


def test_a_request_gets_one_line(server, client, png, bundle):
    result = client.post("/diagnose", content=png).json()
    (line,) = server.logged(result["id"])
    assert line["input_sha256"] == hashlib.sha256(png).hexdigest()
    assert (line["model"], line["model_sha256"]) == (bundle.info.version, bundle.info.sha256)
    assert (line["route"], line["status"], line["outcome"]) == ("/diagnose", 200, result["outcome"])
    assert line["duration_ms"] > 0


def test_nothing_that_names_a_patient_is_logged_or_counted(server, client, png):
    damaged = bytes(128) + b"DICM" + b"Quixote" * 40
    client.post("/diagnose", files={"file": ("Quixote.png", png)}, data={"subject": "Quixote"})
    client.post("/diagnose", files={"file": ("Quixote.dcm", damaged)})
    client.post("/diagnose?Quixote=1&laterality=Quixote", content=png)
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    client.post("/diagnose", content=b"--b\r\nQuixote Don\r\n", headers=form)
    server.logged(client.get("/Quixote").headers["X-Request-ID"])
    assert "Quixote" not in server.log.read_text() + client.get("/metrics").text
    assert {line["level"] for line in server.log_lines()} == {"info"}


def test_an_exception_is_logged_without_its_message():
    try:
        raise KeyError("Quixote")
    except KeyError:
        record = logging.makeLogRecord({"levelname": "ERROR", "exc_info": sys.exc_info()})
    line = JsonFormatter().format(record)
    assert json.loads(line)["origin"].startswith("KeyError < test_monitoring.py:")
    assert "Quixote" not in line


def test_a_failing_scanner_shows(server, client):
    noise = encode(np.random.default_rng(0).integers(0, 60, (496, 512), np.uint8))
    code = client.post("/diagnose", content=noise).json()["quality"]["problems"][0]["code"]

    def counts():
        return np.array(
            [
                metric(server, "octdr_outcomes_total", outcome="ungradable"),
                metric(server, "octdr_quality_problems_total", code=code),
                metric(server, "octdr_quality_score_count"),
                metric(server, "octdr_request_seconds_count", route="/diagnose"),
                metric(server, "octdr_requests_total", route="/diagnose", status="200"),
            ]
        )

    before = counts()
    client.post("/diagnose", content=noise)
    assert list(counts() - before) == [1] * len(before)


@pytest.mark.parametrize("given", [b"", b"x" * 201, b"caf\xe9"])
def test_an_unusable_id_is_replaced(client, given):
    response = client.get("/health", headers={"X-Request-ID": given})
    assert UUID(response.headers["X-Request-ID"]).version == 4


def test_a_bug_is_a_problem_document_and_is_recorded():
    async def broken(scope, receive, send):
        raise KeyError("Quixote")

    async def get():
        transport = httpx.ASGITransport(Observer(broken, records.append))
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.get("http://127.0.0.1/")

    records = []
    response = asyncio.run(get())
    assert (response.status_code, response.json()["code"]) == (500, "internal_error")
    assert "Quixote" not in response.text + repr(records)
    assert [record.status for record in records] == [500]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("POST", "/diagnose", b"not a scan", 422, "unreadable_file"),
        ("POST", "/segment", b"\x89PNG\r\n\x1a\n", 422, "unreadable_file"),
        ("POST", "/diagnose", b"", 422, "missing_file"),
        ("POST", "/diagnose?axial_um=nan", b"x", 422, "invalid_parameter"),
        ("POST", "/diagnose?axial=3.9", b"x", 422, "invalid_parameter"),
        ("POST", "/segment?segmenter=guess", b"x", 422, "invalid_parameter"),
        ("GET", "/diagnose", b"", 405, "method_not_allowed"),
        ("GET", "/nowhere", b"", 404, "not_found"),
    ],
)
def test_every_error_is_a_problem_document(client, method, path, body, status, code):
    response = client.request(method, path, content=body)
    problem = response.json()
    assert response.headers["Content-Type"] == "application/problem+json"
    assert (response.status_code, problem["status"], problem["code"]) == (status, status, code)
    assert problem["detail"]


def test_a_bad_parameter_is_named_with_its_choices(client):
    detail = client.post("/diagnose?include=markers,all", content=b"x").json()["detail"]
    assert "`include`" in detail
    assert "boundaries" in detail
