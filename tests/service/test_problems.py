import pytest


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
