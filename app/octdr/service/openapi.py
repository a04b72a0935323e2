"""The parts of the OpenAPI document that FastAPI cannot infer from the routes."""

from typing import Any

from fastapi import Response

from octdr import errors, result
from octdr.anatomy import Boundary, Layer
from octdr.result import LayerResult, Record, Result, ScanInfo, Tracing, Visit
from octdr.service.monitoring import PROBLEM_HEADERS, PROBLEM_JSON
from octdr.workers.jobs import PARAMETERS, Job, Task

_REFERENCE = "#/components/schemas/{model}"
_JOB = Job.model_json_schema(ref_template=_REFERENCE)
_TEXT = {"type": "string"}
_BINARY = _TEXT | {"format": "binary"}
_BYTES = {"schema": _BINARY}
_REQUEST_ID = {
    "name": "X-Request-ID",
    "in": "header",
    "description": "Becomes the result's `id`, and is logged: put no patient data in it.",
    "schema": _TEXT,
}
_FORMATS = {
    "image/png": _BYTES,
    "application/pdf": _BYTES,
    "application/fhir+json": {"schema": {"type": "object"}},
    "application/dicom": _BYTES,
}


class ProblemDetails(Record):
    """An error, after RFC 9457."""

    type: str
    title: str
    status: int
    code: str
    """Stable, for programs to match on."""
    detail: str
    """What went wrong, and what to do about it."""


def _named(name: str) -> dict[str, Any]:
    return {"schema": {"$ref": _REFERENCE.format(model=name)}}


def _problems(*samples: errors.OctdrError) -> dict[int | str, dict[str, Any]]:
    return {
        int(sample.status): {
            "description": sample.status.phrase,
            "headers": {name: {"schema": _TEXT} for name in PROBLEM_HEADERS.get(sample.status, ())},
            "content": {PROBLEM_JSON: _named("Problem") | {"example": sample.problem_details()}},
        }
        for sample in samples
    }


NOT_READY = _problems(errors.NotReadyError("No worker is ready. Try again shortly."))
_SCAN_ERRORS = _problems(
    errors.MalformedUploadError("The multipart body is cut short."),
    errors.UnauthorizedError("Send a valid API key."),
    errors.ForbiddenError("Without API keys, a page from another site may not send scans."),
    errors.SlowUploadError("The upload stalled. Send it again."),
    errors.TooLargeError("The upload is over the limit. Export the macular scan alone."),
    errors.UnreadableFileError("The file is damaged. Export it again."),
    errors.OverloadedError("The queue is full. Try again shortly."),
)


def scan_route(task: Task, format: str) -> dict[str, Any]:
    """The arguments of `FastAPI.post` that describe a route whose default format is `format`.

    The routes read their parameters themselves, since a form can hold them as well as a query.
    """
    fields = {name: _JOB["properties"][name] for name in PARAMETERS[task]}
    model = {"diagnose": Result, "visit": Visit, "segment": Tracing}[task]
    route: dict[str, Any] = {"tags": ["Scans"], "response_model": model}
    answer: dict[str, Any] = {
        "description": "The result, in the `format` that was asked for.",
        "headers": {"X-Outcome": _named("Outcome")},
        "content": _FORMATS,
    }
    about = "The form of the answer. A generated client gets any but JSON from /report."
    if task == "segment":
        answer, about = {}, "A tracing has no other form."
        fields["format"] = _TEXT | {"const": "json", "title": "Format"}
    elif format != "json":
        about = "The form of the report."
        route |= {"response_model": None, "response_class": Response}
        # Generators of clients take the first type that they know.
        answer["content"] = {"application/octet-stream": _BYTES, "application/json": {}, **_FORMATS}
    fields["format"] = fields["format"] | {"default": format, "description": about}
    query = [
        {"name": name, "in": "query", "description": field["description"], "schema": field}
        for name, field in fields.items()
    ]
    extra = {"parameters": [*query, _REQUEST_ID], "requestBody": _body(task)}
    return route | {"responses": {200: answer, **_SCAN_ERRORS}, "openapi_extra": extra}


def _body(task: Task) -> dict[str, Any]:
    about = "The patient ID to file a PDF, FHIR or DICOM report under."
    fields: dict[str, Any] = {
        "file": _BINARY | {"description": "DICOM, an image, `.vol` or a ZIP."},
        "subject": _TEXT | {"default": "", "description": about},
    }
    form = {"schema": {"type": "object", "required": ["file"], "properties": fields}}
    if task == "visit":
        for name, about in ("file", "Each of today's scans."), ("prior", "Each earlier scan."):
            fields[name] = {"type": "array", "items": _BINARY, "description": about}
        return {"required": True, "content": {"multipart/form-data": form}}
    return {
        "required": True,
        "description": "The scan. Its format is told from its content.",
        "content": {"multipart/form-data": form, "application/octet-stream": _BYTES},
    }


def complete(document: dict[str, Any]) -> dict[str, Any]:
    """Add the schemas named above, and the examples, from which FastAPI would drop every null."""
    problem = ProblemDetails.model_json_schema(mode="serialization")
    document["components"]["schemas"] |= {"Problem": problem, **_JOB["$defs"]}
    examples: dict[str, dict[str, Record]] = {
        "/diagnose": {"dr": DR, "ungradable": UNGRADABLE},
        "/segment": {"three columns": TRACING},
    }
    for path, samples in examples.items():
        answer = document["paths"][path]["post"]["responses"]["200"]["content"]["application/json"]
        answer["examples"] = {
            name: {"value": sample.model_dump(mode="json")} for name, sample in samples.items()
        }
    return document


# Made-up answers, built from the real types so that they stay valid.
_FOCI = result.FindingCode.HYPERREFLECTIVE_FOCI
_MARKERS = result.MarkerProbabilities(
    thickness=0.6, tortuosity=0.5, reflectivity=0.8, gibbs_energy=0.7
)
_LAYER: dict[str, Any] = {"dr_probability": 0.71, "thickness_px": 7.4}
_GRADES = {"dr_without_oedema": 0.8, "dr_with_oedema": 0.2}
_NOT_A_BSCAN = result.QualityIssue(code="not_a_bscan", advice="Retake the scan.")
DR = Result(
    id="visit-1042",
    outcome=result.Outcome.DR,
    refer=True,
    priority=result.Priority.NORMAL,
    reasons=[_FOCI, "layers"],
    findings=[result.Finding(code=_FOCI, centre_involving=False, frames=[0], area_px=610)],
    central_thickness_px=71.3,
    dr_probability=0.93,
    threshold=0.41,
    grade=result.Grade(label="dr_without_oedema", probabilities=_GRADES),
    layers=[LayerResult(name=one.name, marker_probabilities=_MARKERS, **_LAYER) for one in Layer],
    quality=result.Quality(score=0.97, problems=[]),
    scan=ScanInfo(width=1024, height=496, fovea_column=508, through_fovea=True, laterality="R"),
    model=result.ModelInfo(version="example", sha256="0" * 64, intended_use="See /model."),
)
UNGRADABLE = Result(
    id="visit-1043",
    outcome=result.Outcome.UNGRADABLE,
    refer=None,
    dr_probability=None,
    threshold=DR.threshold,
    grade=None,
    layers=[LayerResult(name=layer.name) for layer in Layer],
    quality=result.Quality(score=0, problems=[_NOT_A_BSCAN]),
    scan=ScanInfo(width=1024, height=496),
    model=DR.model,
)
TRACING = Tracing(
    boundaries={name.name: [None, 180.5 + 6 * name, 180.75 + 6 * name] for name in Boundary},
    confidence={name.name: [None, 0.92, 0.95] for name in Boundary},
    scan=ScanInfo(width=3, height=496),
)
