"""Prometheus metrics. Every label's values are the project's own words, never a caller's."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

from octdr.result import Outcome
from octdr.service.admission import Admission
from octdr.service.record import RequestRecord
from octdr.workers.messages import Summary
from octdr.workers.pool import Pool

SECONDS = (0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)
SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)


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
        if record.failure:
            self._errors.labels(record.failure.code).inc()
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
