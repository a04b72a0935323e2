"""The routes of the API: those that take a scan, and those that describe the service."""

import asyncio
from collections.abc import Awaitable, Sequence
from functools import partial
from typing import Literal

from fastapi import FastAPI, Request, Response, params
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from octdr.bundle import Manifest
from octdr.errors import HungUpError, NotReadyError, OctdrError
from octdr.result import ModelInfo, Record
from octdr.service import openapi
from octdr.service.monitoring import RequestRecord, problem_response
from octdr.service.upload import Admission, Upload
from octdr.workers.jobs import Job, Reply, Task, gather
from octdr.workers.pool import Pool

SCAN_ROUTES: dict[str, tuple[Task, str, str]] = {
    "/diagnose": (
        "diagnose",
        "json",
        "Look for diabetic retinopathy. Every outcome is a 200, `ungradable` included.",
    ),
    "/report": (
        "diagnose",
        "pdf",
        "As /diagnose, but described as a file: a generated client reads one type a route.",
    ),
    "/visit": (
        "visit",
        "json",
        "One patient's scans: an outcome for each eye, and the change since any earlier scans.",
    ),
    "/visit/report": ("visit", "pdf", "As /visit, but described as a file."),
    "/segment": ("segment", "json", "Trace the 13 boundaries of any B-scan, gradable or not."),
}
"""Each path's task, default format and description."""


def add_scan_routes(
    app: FastAPI,
    pool: Pool,
    admission: Admission,
    patience_s: float,
    guards: Sequence[params.Depends],
) -> None:
    async def answer(task: Task, format: str, request: Request) -> Response:
        record: RequestRecord = request.state.record
        query = request.query_params.multi_items()
        # A bad query is refused before the body is read.
        job = Job.parse({"format": format} | gather(query), task, id=record.id)
        admission.screen(int(request.headers.get("content-length", 0)))
        with admission.memory() as claim:
            upload = Upload()
            await upload.read(request, claim, patience_s, task == "visit")
            record.input_sha256, record.input_bytes = upload.hash.hexdigest(), upload.size
            if upload.fields or task == "visit":
                values = {"format": format} | gather([*query, *upload.fields])
                subject = values.pop("subject", None)
                job = Job.parse(values, task, id=record.id, subject=subject, files=upload.files)
            with admission.place():
                reply = await _while_connected(request, pool.run(job, upload))
        if isinstance(reply, OctdrError):
            return problem_response(record, reply)
        headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        if reply.summary:
            record.summary, headers["X-Outcome"] = reply.summary, reply.summary.outcome
        if reply.media_type != "application/json":
            # /docs spoils a binary answer by showing it as text, unless it is an attachment.
            headers["Content-Disposition"] = f'attachment; filename="octdr{reply.suffix}"'
        return Response(reply.content, headers=headers, media_type=reply.media_type)

    for path, (task, format, description) in SCAN_ROUTES.items():
        app.post(
            path,
            name=path.strip("/").replace("/", "_"),
            description=description,
            dependencies=guards,
            **openapi.scan_route(task, format),
        )(partial(answer, task, format))


async def _while_connected(request: Request, work: Awaitable[Reply]) -> Reply:
    """Once the body has been read, the only thing left to receive is the client's hang-up."""

    async def watch() -> None:
        await request.receive()
        deadline.reschedule(0)

    watcher = asyncio.create_task(watch())
    try:
        async with asyncio.timeout(None) as deadline:
            return await work
    except TimeoutError as error:
        raise HungUpError from error
    finally:
        watcher.cancel()


class Alive(Record):
    status: Literal["ok"] = "ok"


class Ready(Alive):
    workers: int
    """Those that have diagnosed a simulated scan."""
    model: ModelInfo


def add_status_routes(app: FastAPI, pool: Pool, registry: CollectorRegistry) -> None:
    """None needs a key, and none waits for a worker."""
    get = partial(app.get, tags=["Service"])

    @get("/health/live")
    async def live() -> Alive:
        """Passes while the server answers at all."""
        return Alive()

    @get("/health", name="health", responses=openapi.NOT_READY)
    @get("/health/ready", responses=openapi.NOT_READY)
    async def ready() -> Ready:
        """Passes while there is a worker that has diagnosed a simulated scan."""
        if not pool.warm:
            raise NotReadyError("No worker is ready. Try again shortly.")
        return Ready(workers=pool.warm, model=pool.bundle.info)

    @get("/model")
    async def model() -> Manifest:
        """The model card: intended use, training data and measured figures."""
        return pool.bundle.manifest

    @get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Metrics in Prometheus's text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
