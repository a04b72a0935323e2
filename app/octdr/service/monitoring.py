"""Gives each request an id, answers its errors, and logs and counts it once, however it ends.

The log is one JSON object a line. Neither it nor the metrics name a patient or a file.
"""

import json
import logging
import re
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from uuid import uuid4

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from octdr.errors import OctdrError, as_octdr_error, origin_of
from octdr.result import Outcome
from octdr.service.upload import Admission
from octdr.workers.jobs import Summary
from octdr.workers.pool import Pool

logger = logging.getLogger("octdr.requests")

USABLE_ID = re.compile(r"[ -~]{1,200}")
PROBLEM_JSON = "application/problem+json"
PROBLEM_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.REQUEST_TIMEOUT: {"Connection": "close"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}
SECONDS = (0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)


@dataclass
class RequestRecord:
    """A line of the log. It is at `request.state.record` while the request lasts."""

    id: str
    method: str
    client: str | None
    route: str | None = None
    """The route's pattern. The path and the query are the caller's text, and are not kept."""
    caller: str = "anonymous"
    status: int | None = None
    input_sha256: str | None = None
    input_bytes: int | None = None
    error: str | None = None
    origin: str | None = None
    duration_ms: float = 0.0
    summary: Summary | None = None


class Observer:
    def __init__(self, app: ASGIApp, on_end: Callable[[RequestRecord], None]) -> None:
        self._app, self._on_end = app, on_end

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, request = time.perf_counter(), Request(scope)
        given = request.headers.get("x-request-id", "")
        id, client = given if USABLE_ID.fullmatch(given) else str(uuid4()), request.client
        record = request.state.record = RequestRecord(id, request.method, client and client.host)

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                record.status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            response = problem_response(record, as_octdr_error(error))
            if record.status is None:
                await response(scope, receive, send_with_id)
        finally:
            record.route = getattr(scope.get("route"), "path", None)
            record.duration_ms = round(1000 * (time.perf_counter() - started), 1)
            self._on_end(record)


def problem_response(
    record: RequestRecord, error: OctdrError, headers: Mapping[str, str] | None = None
) -> Response:
    record.error, record.origin = error.code, error.origin
    headers = headers or PROBLEM_HEADERS.get(error.status)
    return JSONResponse(error.problem_details(), error.status, headers, PROBLEM_JSON)


async def bad_route(request: Request, refusal: HTTPException) -> Response:
    """The router's own 404 and 405, in the form of every other error."""
    error = OctdrError("See /docs for the routes and methods.")
    error.status = HTTPStatus(refusal.status_code)
    error.code = error.status.name.lower()
    return problem_response(request.state.record, error, refusal.headers)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["origin"] = origin_of(record.exc_info[1])
        return json.dumps(line)


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes the body.


class Monitor:
    def __init__(self, pool: Pool, admission: Admission) -> None:
        self.registry, self._model = CollectorRegistry(), pool.bundle.info
        ProcessCollector(registry=self.registry)
        gauge = partial(Gauge, namespace="octdr", registry=self.registry)
        counter = partial(Counter, namespace="octdr", registry=self.registry)
        histogram = partial(Histogram, namespace="octdr", registry=self.registry)
        model = self._model.model_dump(include={"version", "sha256"})
        Info("octdr_model", "The bundle in use.", registry=self.registry).info(model)
        gauge("queue_requests", "Requests waiting for a worker.").set_function(lambda: pool.waiting)
        gauge("queue_bytes", "Bytes of unanswered uploads.").set_function(lambda: admission.bytes)
        gauge("workers_ready", "Warm workers, busy or idle.").set_function(lambda: pool.warm)
        gauge("workers_busy", "Workers at a job.").set_function(lambda: pool.busy)
        pool.on_worker_lost = counter("worker_restarts", "Workers lost or stopped.").inc
        self._requests = counter("requests", "Requests answered.", ["route", "status"])
        self._errors = counter("errors", "Requests refused or failed.", ["code"])
        self._outcomes = counter("outcomes", "Diagnoses.", ["outcome"])
        self._problems = counter("quality_problems", "Why scans were ungradable.", ["code"])
        self._notes = counter("quality_notes", "Notes on scans.", ["code"])
        self._seconds = histogram("request_seconds", "Time to answer.", ["route"], buckets=SECONDS)
        self._quality = histogram("quality_score", "Scans' quality scores.", buckets=SHARES)
        self._probability = histogram("dr_probability", "Graded scans' scores.", buckets=SHARES)
        for outcome in Outcome:
            self._outcomes.labels(outcome)

    def log_and_count(self, record: RequestRecord) -> None:
        route, summary = record.route or "other", record.summary
        fields = {name: value for name, value in vars(record).items() if name != "summary"}
        fields |= {"model": self._model.version, "model_sha256": self._model.sha256}
        fields |= {name: getattr(summary, name, None) for name in ("outcome", "problems")}
        level = logging.ERROR if record.origin else logging.INFO
        logger.log(level, "request", extra={"fields": fields})

        self._requests.labels(route, record.status or 0).inc()
        if record.error:
            self._errors.labels(record.error).inc()
        else:  # Refusals are instant, and would make an overloaded service look fast.
            self._seconds.labels(route).observe(record.duration_ms / 1000)
        if summary:
            self._outcomes.labels(summary.outcome).inc()
            self._quality.observe(summary.quality_score)
            if summary.dr_probability is not None:
                self._probability.observe(summary.dr_probability)
            for code in summary.problems:
                self._problems.labels(code).inc()
            for code in summary.notes:
                self._notes.labels(code).inc()
