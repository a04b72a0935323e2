import httpx
import pytest

from octdr.anatomy import Boundary
from octdr.options import Options
from tests.server import wait_for
from tests.service.wire import KEY, answer, metric, posting_two, reach


@pytest.mark.parametrize("as_form", [True, False])
def test_the_answer_is_the_librarys(client, png, pipeline, as_form):
    body = {"files": {"file": ("scan.txt", png, "text/plain")}} if as_form else {"content": png}
    response = client.post("/diagnose", headers={"X-Request-ID": "visit 7"}, **body)
    assert response.json() == pipeline.diagnose(png, id="visit 7").model_dump(mode="json")
    assert response.headers["X-Outcome"] == response.json()["outcome"]
    assert response.headers["Cache-Control"] == "no-store"


def test_parameters_come_from_the_query_and_the_form(client, png):
    path = "/diagnose?include=boundaries,markers&axial_um=3.9"
    result = client.post(path, files={"file": png}, data={"laterality": "L"}).json()
    assert (result["scan"]["laterality"], result["scan"]["axial_um"]) == ("L", 3.9)
    assert list(result["boundaries"]) == [boundary.name for boundary in Boundary]
    assert result["markers"]


def test_repeats_of_include_add_up(client, png):
    form = {"include": ["boundaries", "markers"]}
    result = client.post("/diagnose?include=image", files={"file": png}, data=form).json()
    assert all(result[part] for part in ("boundaries", "markers", "image"))


@pytest.mark.parametrize("path", ["/diagnose", "/segment"])
def test_blank_parameters_and_the_default_format_are_accepted(client, png, path):
    query = {"laterality": None, "frame": None, "format": "json"}
    assert client.post(path, params=query, content=png).json()["scan"]["laterality"] is None


@pytest.mark.parametrize(
    ("query", "form", "detail"),
    [
        ("laterality=R&laterality=L", {}, "`laterality` has two"),
        ("format=json", {"format": "png"}, "`format` has two"),
        ("format=pdf", {"subject": ["P-1", "P-2"]}, "`subject` has two"),
        ("subject=P-1", {}, "as a form field"),
    ],
)
def test_an_ambiguous_or_misplaced_parameter_is_refused(client, png, query, form, detail):
    problem = client.post(f"/diagnose?{query}", files={"file": png}, data=form).json()
    assert problem["code"] == "invalid_parameter"
    assert detail in problem["detail"]


def test_segment_gives_the_librarys_tracing(client, png, pipeline):
    tracing = client.post("/segment?laterality=R", content=png).json()
    assert tracing == pipeline.segment(png, Options(laterality="R")).model_dump(mode="json")


def test_a_report_is_filed_under_the_subject(client, png):
    response = client.post("/diagnose?format=fhir", files={"file": png}, data={"subject": "P-17"})
    assert response.headers["Content-Type"] == "application/fhir+json"
    assert response.headers["Content-Disposition"].endswith('.json"')
    assert "P-17" in response.text


def test_a_full_queue_refuses_at_once_and_probes_still_answer(guarded, png):
    with posting_two(guarded, png) as (worker, running, queued):
        refusal = httpx.post(f"{guarded.url}/diagnose", content=png, headers=KEY)
        assert (refusal.status_code, refusal.json()["code"]) == (503, "overloaded")
        assert refusal.headers["Retry-After"] == "1"
        assert httpx.get(f"{guarded.url}/health/live").is_success
        assert httpx.get(f"{guarded.url}/health/ready").is_success
        worker.resume()
        assert answer(running)[0] == answer(queued)[0] == 200


def test_a_client_that_hangs_up_gives_up_its_place(guarded, png):
    before = metric(guarded, "octdr_errors_total", code="client_hung_up")
    with posting_two(guarded, png) as (worker, running, queued):
        queued.close()
        reach(guarded, "octdr_queue_requests", 0)
        assert metric(guarded, "octdr_queue_bytes") == len(png)
        assert metric(guarded, "octdr_errors_total", code="client_hung_up") == before + 1
        worker.resume()
        assert answer(running)[0] == 200


def test_a_killed_worker_costs_only_its_own_request(guarded, png):
    with posting_two(guarded, png) as (worker, running, queued):
        worker.kill()
        status, problem = answer(running)
        assert (status, problem["code"]) == (503, "worker_lost")
        wait_for(lambda: httpx.get(f"{guarded.url}/health/ready").status_code == 503)
        assert answer(queued)[0] == 200
    assert httpx.get(f"{guarded.url}/health").json()["workers"] == 1
    assert metric(guarded, "octdr_worker_restarts_total") == 1
