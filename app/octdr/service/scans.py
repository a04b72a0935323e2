"""The routes that take a scan."""

import asyncio
from collections.abc import Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from octdr.result import Result, Tracing
from octdr.service import schema
from octdr.service.admission import Admission
from octdr.service.errors import HungUpError
from octdr.service.problems import problem_response
from octdr.service.record import record_of
from octdr.service.upload import read_upload
from octdr.workers.messages import Answer, Failure, Reply
from octdr.workers.parameters import DiagnoseParameters, Parameters, SegmentParameters, gather
from octdr.workers.pool import Pool


def scan_routes(pool: Pool, admission: Admission, upload_timeout_s: float) -> APIRouter:
    router = APIRouter(tags=["Scans"], responses=schema.SCAN_ERRORS)

    @router.post(
        "/diagnose", response_model=Result, responses=schema.REPORTS, openapi_extra=schema.SCAN
    )
    async def diagnose(request: Request, query: Annotated[DiagnoseParameters, Query()]) -> Response:
        """Look for diabetic retinopathy. Every outcome is a 200, `ungradable` included."""
        return await answer(request, query)

    @router.post("/segment", response_model=Tracing, openapi_extra=schema.SCAN)
    async def segment(request: Request, query: Annotated[SegmentParameters, Query()]) -> Response:
        """Trace the 13 boundaries of any B-scan, gradable or not."""
        return await answer(request, query)

    async def answer(request: Request, query: Parameters) -> Response:
        record = record_of(request)
        admission.screen(int(request.headers.get("content-length", 0)))
        with admission.memory() as claim:
            upload = await read_upload(request, claim, upload_timeout_s)
            record.input_sha256, record.input_bytes = upload.hash.hexdigest(), upload.payload.size
            values = gather([*request.query_params.multi_items(), *upload.fields])
            subject = values.pop("subject", None)
            job = query.parse(values).job(record.id, subject)
            with admission.place():
                reply = await _while_connected(request, pool.run(job, upload.payload))
        if isinstance(reply, Failure):
            return problem_response(record, reply)
        record.summary = reply.summary
        return Response(reply.content, headers=_headers(reply), media_type=reply.media_type)

    return router


async def _while_connected(request: Request, work: Coroutine[Any, Any, Reply]) -> Reply:
    """Once the body has been read, the only thing left to receive is the client's hang-up."""
    reply, hang_up = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([reply, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not reply.done():
            raise HungUpError
        return reply.result()
    finally:
        reply.cancel()
        hang_up.cancel()


def _headers(answer: Answer) -> dict[str, str]:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    if answer.summary:
        headers["X-Outcome"] = answer.summary.outcome
    if answer.media_type != "application/json":
        headers["Content-Disposition"] = f'inline; filename="octdr{answer.suffix}"'
    return headers
