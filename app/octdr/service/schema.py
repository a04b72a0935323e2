"""The parts of the OpenAPI document that FastAPI cannot infer from the routes."""

from http import HTTPStatus
from typing import Any

from octdr import errors
from octdr.errors import NotReadyError, OctdrError, TooLargeError, UnreadableFileError
from octdr.result import Record
from octdr.service import examples
from octdr.service.observer import HEADERS, PROBLEM_JSON
from octdr.workers.jobs import Diagnose, Job, Segment

Responses = dict[int | str, dict[str, Any]]

_BYTES = {"schema": {"type": "string", "format": "binary"}}
_FORM: dict[str, Any] = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": {**_BYTES["schema"], "description": "DICOM, an image, `.vol` or a ZIP."},
        "subject": {
            "type": "string",
            "default": "",
            "description": "The patient ID to file a PDF, FHIR or DICOM report under.",
        },
    },
}
_REQUEST_ID = {
    "name": "X-Request-ID",
    "in": "header",
    "description": "Becomes the result's `id`, and is logged: put no patient data in it.",
    "schema": {"type": "string"},
}
_BODY = {
    "required": True,
    "description": "The scan. Its format is told from its content.",
    "content": {"multipart/form-data": {"schema": _FORM}, "application/octet-stream": _BYTES},
}
_SCANS = {"type": "array", "items": _BYTES["schema"]}
_VISIT_FIELDS = _FORM["properties"] | {
    "file": _SCANS | {"description": "Each of today's scans."},
    "prior": _SCANS | {"description": "Each earlier scan."},
}
VISIT_BODY = {
    "required": True,
    "content": {"multipart/form-data": {"schema": _FORM | {"properties": _VISIT_FIELDS}}},
}
_REFERENCE = "#/components/schemas/{model}"


class ProblemDetails(Record):
    """An error, after RFC 9457."""

    type: str
    title: str
    status: int
    code: str
    """Stable, for programs to match on."""
    detail: str
    """What went wrong, and what to do about it."""


def scan_request(parameters: type[Job]) -> dict[str, Any]:
    """The routes read these themselves, since a form can hold them as well as a query."""
    fields = parameters.model_json_schema(ref_template=_REFERENCE)["properties"]
    query = [
        {"name": name, "in": "query", "description": field["description"], "schema": field}
        for name, field in fields.items()
    ]
    return {"parameters": [*query, _REQUEST_ID], "requestBody": _BODY}


def _named(name: str) -> dict[str, Any]:
    return {"schema": {"$ref": _REFERENCE.format(model=name)}}


def _problems(*samples: OctdrError) -> Responses:
    return {int(sample.status): _problem(sample.status, sample) for sample in samples}


def _problem(status: HTTPStatus, sample: OctdrError) -> dict[str, Any]:
    example = sample.problem_details()
    return {
        "description": status.phrase,
        "headers": {name: {"schema": {"type": "string"}} for name in HEADERS.get(status, ())},
        "content": {PROBLEM_JSON: {**_named("Problem"), "example": example}},
    }


SCAN_ERRORS = _problems(
    errors.MalformedUploadError("The multipart body is cut short."),
    errors.UnauthorizedError("Send a valid API key."),
    errors.ForbiddenError("Without API keys, a page from another site may not send scans."),
    errors.SlowUploadError("The upload stalled. Send it again."),
    TooLargeError("The upload is over the limit. Export the macular scan alone."),
    UnreadableFileError("The file is damaged. Export it again."),
    errors.OverloadedError("The queue is full. Try again shortly."),
)
NOT_READY = _problems(NotReadyError("No worker is ready. Try again shortly."))
_FORMATS = {
    "image/png": _BYTES,
    "application/pdf": _BYTES,
    "application/fhir+json": {"schema": {"type": "object"}},
    "application/dicom": _BYTES,
}
_ANSWER: dict[str, Any] = {
    "description": "The result, in the `format` that was asked for.",
    "headers": {"X-Outcome": _named("Outcome")},
}
REPORTS: Responses = {200: _ANSWER | {"content": _FORMATS}}
# Generators of clients take the first type that they know.
FILES: Responses = {
    200: _ANSWER
    | {"content": {"application/octet-stream": _BYTES, "application/json": {}, **_FORMATS}}
}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    """Add the schemas named above, and the examples, from which FastAPI would drop every null."""
    schemas = document["components"]["schemas"]
    schemas["Problem"] = ProblemDetails.model_json_schema(mode="serialization")
    for parameters in Diagnose, Segment:
        schemas |= parameters.model_json_schema()["$defs"]
    for path, samples in examples.BY_ROUTE.items():
        answer = document["paths"][path]["post"]["responses"]["200"]["content"]["application/json"]
        answer["examples"] = {
            name: {"value": sample.model_dump(mode="json")} for name, sample in samples.items()
        }
    return document
