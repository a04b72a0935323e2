"""Gives each request an id, answers its errors, and accounts for it once, however it ends."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import cast
from uuid import uuid4

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from octdr.errors import OctdrError, as_octdr_error
from octdr.workers.jobs import Summary

USABLE_ID = re.compile(r"[ -~]{1,200}")
PROBLEM_JSON = "application/problem+json"
HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.REQUEST_TIMEOUT: {"Connection": "close"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}


@dataclass
class RequestRecord:
    """What is logged and counted. Nothing here may name a patient or a file."""

    id: str
    method: str
    client: str | None
    route: str | None = None
    """The route's pattern. The path and the query are the caller's text, and are not kept."""
    caller: str = "anonymous"
    input_sha256: str | None = None
    input_bytes: int | None = None
    status: int | None = None
    summary: Summary | None = None
    error_code: str | None = None
    origin: str | None = None
    seconds: float = 0.0


def record_of(request: Request) -> RequestRecord:
    return cast(RequestRecord, request.state.record)


class Observer:
    def __init__(self, app: ASGIApp, listeners: Sequence[Callable[[RequestRecord], None]]) -> None:
        self._app, self._listeners = app, listeners

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, request = time.perf_counter(), Request(scope)
        record = request.state.record = _open_record(request)

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                record.status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", record.id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            response = problem_response(record, as_octdr_error(error))
            if record.status is None:
                await response(scope, receive, send_with_id)
        finally:
            record.route = getattr(scope.get("route"), "path", None)
            record.seconds = time.perf_counter() - started
            for listener in self._listeners:
                listener(record)


def _open_record(request: Request) -> RequestRecord:
    given = request.headers.get("x-request-id", "")
    return RequestRecord(
        id=given if USABLE_ID.fullmatch(given) else str(uuid4()),
        method=request.method,
        client=request.client.host if request.client else None,
    )


def problem_response(
    record: RequestRecord, error: OctdrError, headers: Mapping[str, str] | None = None
) -> Response:
    record.error_code, record.origin = error.code, error.origin
    headers = headers or HEADERS.get(error.status)
    return JSONResponse(error.problem_details(), error.status, headers, PROBLEM_JSON)


async def bad_route(request: Request, refusal: HTTPException) -> Response:
    """The router's own 404 and 405, in the form of every other error."""
    error = OctdrError("See /docs for the routes and methods.")
    error.status = HTTPStatus(refusal.status_code)
    error.code = error.status.name.lower()
    return problem_response(record_of(request), error, refusal.headers)
