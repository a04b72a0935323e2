import asyncio
from uuid import UUID

import httpx
import pytest

from octdr.service.observer import Observer


@pytest.mark.parametrize("given", [b"", b"x" * 201, b"caf\xe9"])
def test_an_unusable_id_is_replaced(client, given):
    response = client.get("/health", headers={"X-Request-ID": given})
    assert UUID(response.headers["X-Request-ID"]).version == 4


def test_a_bug_is_a_problem_document_and_is_recorded():
    async def broken(scope, receive, send):
        raise KeyError("Quixote")

    async def get():
        transport = httpx.ASGITransport(Observer(broken, [records.append]))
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
