"""A client written from the manual of release 0.1.0, and that release's own /openapi.json.

Every name here is spelled out, and none is imported, so that renaming one in the code fails.
"""

import base64
import json
from pathlib import Path

import httpx
import numpy as np
import pytest

from octdr.simulation import Condition, simulate
from tests.dicoms import opt_dicom
from tests.scans import encode, simulated_png
from tests.service.wire import answer, posting

RELEASED = json.loads((Path(__file__).parents[1] / "released/openapi.json").read_text())
LAYERS = "NFL GCL IPL INL OPL ONL ELM MZ EZ OPR IZ RPE"
BOUNDARIES = (
    "ILM NFL_GCL GCL_IPL IPL_INL INL_OPL OPL_ONL ONL_ELM ELM_MZ MZ_EZ EZ_OPR OPR_IZ IZ_RPE BM"
)
PROSE = {"title", "description", "summary", "example", "examples", "default"}


def departures(old, new, today, at=""):
    """What today's description has lost or changed. It may add fields and parameters."""
    if isinstance(old, dict) and isinstance(new, dict):
        old, new = resolved(old, RELEASED), resolved(new, today)
        for key in old.keys() if at.endswith("/properties") else old.keys() - PROSE:
            if key not in new:
                yield f"{at}/{key} is gone"
            else:
                yield from departures(old[key], new[key], today, f"{at}/{key}")
    elif isinstance(old, list) and isinstance(new, list):
        # A client knows four outcomes and each field's types, and sends only what it had to.
        closed = at.endswith(("/outcome/enum", "/anyOf") if "/responses/" in at else "/required")
        if closed and len(new) > len(old):
            yield f"{at} has grown"
        for item in old:
            nearest = min(([*departures(item, one, today, at)] for one in new), key=len)
            yield from nearest
    elif old != new:
        yield f"{at} was {old!r}, and is {new!r}"


def resolved(schema, document):
    name = schema.get("$ref", "").rpartition("/")[2]
    return document["components"]["schemas"][name] if name else schema


def test_every_route_parameter_header_and_field_is_still_described_alike(client):
    today = client.get("/openapi.json").json()
    assert list(departures(RELEASED["paths"], today["paths"], today)) == []


def test_the_comparison_sees_a_lost_field_a_new_type_and_a_new_outcome():
    today = json.loads(json.dumps(RELEASED))
    schemas = today["components"]["schemas"]
    del schemas["Quality"]["properties"]["score"]
    schemas["Result"]["properties"]["threshold"]["type"] = "string"
    schemas["Outcome"]["enum"].append("maybe")
    found = " ".join(departures(RELEASED["paths"], today["paths"], today))
    for expected in "score is gone", "threshold/type was 'number'", "outcome/enum has grown":
        assert expected in found


@pytest.mark.parametrize(
    "path",
    [
        *("/", "/docs", "/model", "/metrics", "/health", "/health/live", "/health/ready"),
        *("/review/samples/oedema", "/review/samples/volume"),
    ],
)
def test_the_other_routes_answer(client, path):
    assert client.get(path).status_code == 200


def test_a_result_has_its_fields_and_headers(client):
    scan = opt_dicom(simulate(0, Condition.OEDEMA).pixels)
    query = "include=boundaries,markers&include=thickness_map,image&axial_um=3.87&frame=0"
    form = {"laterality": "", "lateral_um": "11.7", "format": "json"}
    response = client.post(
        f"/diagnose?{query}", files={"file": scan}, data=form, headers={"X-Request-ID": "visit 7"}
    )
    result = response.json()
    assert response.headers["X-Request-ID"] == result["id"] == "visit 7"
    assert (response.headers["X-Outcome"], result["outcome"], result["refer"]) == ("dr", "dr", True)
    assert result["threshold"] <= result["dr_probability"] <= 1
    grades = result["grade"]["probabilities"]
    assert grades.keys() == {"dr_with_oedema", "dr_without_oedema"}
    assert result["grade"]["label"] == max(grades, key=grades.get)
    assert (
        [layer["name"] for layer in result["layers"]] == LAYERS.split() == list(result["markers"])
    )
    for layer in result["layers"]:
        assert min(layer["thickness_px"], layer["thickness_um"]) > 0
        assert 0 <= layer["dr_probability"] <= 1
        for marker in "thickness", "tortuosity", "reflectivity", "gibbs_energy":
            assert 0 <= layer["marker_probabilities"][marker] <= 1
            assert result["markers"][layer["name"]][marker]
    assert list(result["boundaries"]) == BOUNDARIES.split()
    assert base64.b64decode(result["image"]).startswith(b"\x89PNG")
    assert result["scan"]["study_uid"]
    assert result["model"].keys() >= {"version", "sha256", "intended_use"}


def test_healthy_and_ungradable_scans_are_told_apart_as_they_were(client):
    healthy = client.post("/diagnose", content=simulated_png()).json()
    assert (healthy["outcome"], healthy["refer"], healthy["grade"]) == ("no_dr", False, None)
    assert healthy["scan"]["axial_um"] is healthy["layers"][0]["thickness_um"] is None
    blank = client.post("/diagnose", content=encode(np.zeros((496, 512), np.uint8))).json()
    assert (blank["outcome"], blank["refer"], blank["dr_probability"]) == ("ungradable", None, None)
    assert blank["quality"]["problems"][0].keys() >= {"code", "advice"}


@pytest.mark.parametrize(
    ("format", "media_type"),
    [
        ("png", "image/png"),
        ("pdf", "application/pdf"),
        ("fhir", "application/fhir+json"),
        ("dicom-sr", "application/dicom"),
    ],
)
def test_each_format_has_its_media_type_and_the_outcome(client, format, media_type):
    response = client.post(f"/diagnose?format={format}", content=opt_dicom(simulate().pixels))
    assert (response.headers["Content-Type"], response.headers["X-Outcome"]) == (
        media_type,
        "no_dr",
    )


@pytest.mark.parametrize("segmenter", ["network", "atlas"])
def test_segment_gives_a_row_and_a_confidence_for_each_column(client, png, segmenter):
    tracing = client.post(f"/segment?segmenter={segmenter}", content=png).json()
    for part in "boundaries", "confidence":
        assert list(tracing[part]) == BOUNDARIES.split()
        assert {len(curve) for curve in tracing[part].values()} == {tracing["scan"]["width"]}
    assert not (np.diff(np.array(list(tracing["boundaries"].values()), float), axis=0) < 0).any()


def test_each_error_keeps_its_status_and_code(client, server, guarded, png):
    def post(query="", content=png, **more):
        return client.post(f"/diagnose?{query}", content=content, **more)

    form = {"Content-Type": "multipart/form-data; boundary=b"}
    photograph = opt_dicom(simulate().pixels, SOPClassUID="1.2.840.10008.5.1.4.1.1.77.1.5.1")
    right_eye = opt_dicom(simulate().pixels, ImageLaterality="R")
    for response, status, code in [
        (post(content=b"--b\r\n", headers=form), 400, "malformed_upload"),
        (httpx.post(f"{guarded.url}/diagnose", content=png), 401, "unauthorized"),
        (client.get("/nowhere"), 404, "not_found"),
        (client.get("/diagnose"), 405, "method_not_allowed"),
        (post(content=b""), 422, "missing_file"),
        (post(content=None, files={"scan": png}), 422, "missing_file"),
        (post(content=None, files=[("file", png)] * 2), 422, "invalid_parameter"),
        (post("eye=R"), 422, "invalid_parameter"),
        (post("id=7"), 422, "invalid_parameter"),
        (post("subject=P-1"), 422, "invalid_parameter"),
        (post("laterality=R&laterality=L"), 422, "invalid_parameter"),
        (post("format=dicom-sr"), 422, "invalid_input"),
        (post(content=b"no image"), 422, "unreadable_file"),
        (post(content=b"CMDb" + bytes(200)), 422, "vendor_file"),
        (post(content=photograph), 422, "not_a_scan"),
        (post("frame=1"), 422, "no_such_frame"),
        (post("laterality=L", right_eye), 422, "laterality_conflict"),
    ]:
        problem = response.json()
        assert (response.status_code, problem["status"], problem["code"]) == (status, status, code)
        assert problem.keys() >= {"type", "title", "detail"}
        assert response.headers["Content-Type"] == "application/problem+json"
        assert response.headers["X-Request-ID"]
    with posting(server, b"x", 2**40) as huge, posting(guarded, b"x", 100) as stalled:
        refusals = [answer(huge), answer(stalled)]
    assert [(s, body["code"]) for s, body in refusals] == [(413, "too_large"), (408, "slow_upload")]
