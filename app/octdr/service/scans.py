"""The routes that take a scan."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, Request, Response

from octdr.errors import HungUpError, OctdrError
from octdr.result import Result, Tracing, Visit
from octdr.service import schema
from octdr.service.admission import Admission
from octdr.service.observer import problem_response, record_of
from octdr.service.upload import read_upload
from octdr.workers.jobs import (
    Answer,
    Diagnose,
    ExamineVisit,
    Job,
    Report,
    Segment,
    VisitReport,
    gather,
)
from octdr.workers.pool import Pool


def scan_routes(pool: Pool, admission: Admission, upload_timeout_s: float) -> APIRouter:
    router = APIRouter(tags=["Scans"], responses=schema.SCAN_ERRORS)

    @router.post(
        "/diagnose",
        response_model=Result,
        responses=schema.REPORTS,
        openapi_extra=schema.scan_request(Diagnose),
    )
    async def diagnose(request: Request) -> Response:
        """Look for diabetic retinopathy. Every outcome is a 200, `ungradable` included."""
        return await answer(request, Diagnose)

    @router.post(
        "/report",
        response_class=Response,
        responses=schema.FILES,
        openapi_extra=schema.scan_request(Report),
    )
    async def report(request: Request) -> Response:
        """As /diagnose, but described as a file: a generated client reads one type a route."""
        return await answer(request, Report)

    @router.post(
        "/visit",
        response_model=Visit,
        responses=schema.REPORTS,
        openapi_extra=schema.scan_request(ExamineVisit) | {"requestBody": schema.VISIT_BODY},
    )
    async def visit(request: Request) -> Response:
        """One patient's scans: an outcome for each eye, and the change since any earlier scans."""
        return await answer(request, ExamineVisit)

    @router.post(
        "/visit/report",
        response_class=Response,
        responses=schema.FILES,
        openapi_extra=schema.scan_request(VisitReport) | {"requestBody": schema.VISIT_BODY},
    )
    async def visit_report(request: Request) -> Response:
        """As /visit, but described as a file."""
        return await answer(request, VisitReport)

    @router.post("/segment", response_model=Tracing, openapi_extra=schema.scan_request(Segment))
    async def segment(request: Request) -> Response:
        """Trace the 13 boundaries of any B-scan, gradable or not."""
        return await answer(request, Segment)

    async def answer(request: Request, kind: type[Job]) -> Response:
        record, query = record_of(request), request.query_params.multi_items()
        job = kind.parse(gather(query), record.id)  # A bad query is refused before the body.
        of_visit = isinstance(job, ExamineVisit)
        admission.screen(int(request.headers.get("content-length", 0)))
        with admission.memory() as claim:
            upload = await read_upload(request, claim, upload_timeout_s, of_visit)
            record.input_sha256, record.input_bytes = upload.hash.hexdigest(), upload.payload.size
            if upload.fields:
                values = gather([*query, *upload.fields])
                subject = values.pop("subject", None)
                job = kind.parse(values, record.id, subject)
            if of_visit:
                job = job.model_copy(update={"files": tuple(upload.files)})
            with admission.place():
                async with _while_connected(request):
                    reply = await pool.run(job, upload.payload)
        if isinstance(reply, OctdrError):
            return problem_response(record, reply)
        record.summary = reply.summary
        return Response(reply.content, headers=_headers(reply), media_type=reply.media_type)

    return router


@asynccontextmanager
async def _while_connected(request: Request) -> AsyncIterator[None]:
    """Once the body has been read, the only thing left to receive is the client's hang-up."""

    async def watch() -> None:
        await request.receive()
        deadline.reschedule(0)

    watcher = asyncio.create_task(watch())
    try:
        async with asyncio.timeout(None) as deadline:
            yield
    except TimeoutError as error:
        raise HungUpError from error
    finally:
        watcher.cancel()


def _headers(answer: Answer) -> dict[str, str]:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    if answer.summary:
        headers["X-Outcome"] = answer.summary.outcome
    if answer.media_type != "application/json":
        # /docs spoils a binary answer by showing it as text, unless it is an attachment.
        headers["Content-Disposition"] = f'attachment; filename="octdr{answer.suffix}"'
    return headers
