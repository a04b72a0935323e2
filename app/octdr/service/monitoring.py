"""The log, one JSON object a line, and Prometheus metrics. Neither names a patient or file."""

import json
import logging
import sys
from collections.abc import Callable
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

from octdr.errors import origin_of
from octdr.result import ModelInfo, Outcome
from octdr.service.admission import Admission
from octdr.service.observer import RequestRecord
from octdr.workers.jobs import Summary
from octdr.workers.pool import Pool

logger = logging.getLogger("octdr.requests")
SECONDS = (0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)


class JsonLines(logging.Formatter):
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
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes the body.


def log_request(model: ModelInfo, record: RequestRecord) -> None:
    summary = record.summary
    fields = {
        "id": record.id,
        "caller": record.caller,
        "client": record.client,
        "method": record.method,
        "route": record.route,
        "status": record.status,
        "input_sha256": record.input_sha256,
        "input_bytes": record.input_bytes,
        "model": model.version,
        "model_sha256": model.sha256,
        "outcome": summary and summary.outcome,
        "problems": summary and summary.problems,
        "error": record.error_code,
        "origin": record.origin,
        "duration_ms": round(1000 * record.seconds, 1),
    }
    level = logging.ERROR if record.origin else logging.INFO
    logger.log(level, "request", extra={"fields": fields})


class Metrics:
    def __init__(self, pool: Pool, admission: Admission) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        model = pool.bundle.info
        Info("octdr_model", "The bundle in use.", registry=self.registry).info(
            {"version": model.version, "sha256": model.sha256}
        )
        self._gauge("queue_requests", "Requests waiting for a worker.", lambda: pool.waiting)
        self._gauge("queue_bytes", "Bytes of unanswered uploads.", lambda: admission.bytes)
        self._gauge("workers_ready", "Warm workers, busy or idle.", lambda: pool.warm)
        self._gauge("workers_busy", "Workers at a job.", lambda: pool.busy)
        pool.on_worker_lost = self._counter("worker_restarts", "Workers lost or stopped.").inc

        self._requests = self._counter("requests", "Requests answered.", "route", "status")
        self._errors = self._counter("errors", "Requests refused or failed.", "code")
        self._outcomes = self._counter("outcomes", "Diagnoses.", "outcome")
        self._problems = self._counter("quality_problems", "Why scans were ungradable.", "code")
        self._notes = self._counter("quality_notes", "Notes on scans.", "code")
        self._seconds = self._histogram("request_seconds", "Time to answer.", SECONDS, "route")
        self._quality = self._histogram("quality_score", "Scans' quality scores.", SHARES)
        self._probability = self._histogram("dr_probability", "Graded scans' scores.", SHARES)
        for outcome in Outcome:
            self._outcomes.labels(outcome)

    def count(self, record: RequestRecord) -> None:
        route = record.route or "other"
        self._requests.labels(route, record.status or 0).inc()
        if record.error_code:
            self._errors.labels(record.error_code).inc()
        else:  # Refusals are instant, and would make an overloaded service look fast.
            self._seconds.labels(route).observe(record.seconds)
        if record.summary:
            self._count_diagnosis(record.summary)

    def _count_diagnosis(self, summary: Summary) -> None:
        self._outcomes.labels(summary.outcome).inc()
        self._quality.observe(summary.quality_score)
        if summary.dr_probability is not None:
            self._probability.observe(summary.dr_probability)
        for code in summary.problems:
            self._problems.labels(code).inc()
        for code in summary.notes:
            self._notes.labels(code).inc()

    def _gauge(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(f"octdr_{name}", meaning, registry=self.registry).set_function(read)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"octdr_{name}", meaning, labels, registry=self.registry)

    def _histogram(
        self, name: str, meaning: str, buckets: tuple[float, ...], *labels: str
    ) -> Histogram:
        return Histogram(f"octdr_{name}", meaning, labels, registry=self.registry, buckets=buckets)
