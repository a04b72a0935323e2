"""Puts the routes together around a running pool."""

from functools import partial
from importlib.metadata import version
from typing import Literal

from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.responses import PlainTextResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.exceptions import HTTPException

from octdr.bundle import Manifest
from octdr.errors import NotReadyError
from octdr.result import ModelInfo, Record
from octdr.service import review, schema
from octdr.service.access import KeyCheck, LocalOnly
from octdr.service.admission import Admission
from octdr.service.monitoring import Metrics, log_request
from octdr.service.observer import Observer, bad_route
from octdr.service.scans import scan_routes
from octdr.service.settings import Settings
from octdr.workers.pool import Pool

QUEUE_REQUESTS_PER_WORKER = 32


def create_app(settings: Settings, pool: Pool) -> FastAPI:
    admission = _admission(settings, pool)
    metrics = Metrics(pool, admission)
    app = FastAPIOffline(
        title="octdr",
        summary="Finds diabetic retinopathy in OCT B-scans.",
        description=pool.bundle.info.intended_use,
        version=version("octdr"),
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={
            "validatorUrl": None,  # The default is a site on the internet.
            "syntaxHighlight": False,  # It overflows the stack on a thickness map.
        },
    )
    app.include_router(
        scan_routes(pool, admission, settings.upload_timeout),
        dependencies=[Depends(KeyCheck(settings.api_keys))] if settings.api_keys else [],
    )
    app.include_router(status_routes(pool, metrics))
    app.include_router(review.router)
    app.exception_handler(HTTPException)(bad_route)
    if not (settings.api_keys or settings.gateway_authenticates):
        app.add_middleware(LocalOnly)
    app.add_middleware(Observer, [partial(log_request, pool.bundle.info), metrics.count])
    app.openapi_schema = schema.complete(app.openapi())
    return app


def _admission(settings: Settings, pool: Pool) -> Admission:
    waiting = settings.queue_requests
    if waiting is None:
        waiting = QUEUE_REQUESTS_PER_WORKER * pool.size
    return Admission(pool.size + waiting, settings.queue_bytes, pool.max_upload_bytes)


class Alive(Record):
    status: Literal["ok"] = "ok"


class Ready(Alive):
    workers: int
    """Those that have diagnosed a simulated scan."""
    model: ModelInfo


def status_routes(pool: Pool, measured: Metrics) -> APIRouter:
    """None needs a key, and none waits for a worker."""
    router = APIRouter(tags=["Service"])

    @router.get("/health/live")
    async def live() -> Alive:
        """Passes while the server answers at all."""
        return Alive()

    @router.get("/health", name="health", responses=schema.NOT_READY)
    @router.get("/health/ready", responses=schema.NOT_READY)
    async def ready() -> Ready:
        """Passes while there is a worker that has diagnosed a simulated scan."""
        if not pool.warm:
            raise NotReadyError("No worker is ready. Try again shortly.")
        return Ready(workers=pool.warm, model=pool.bundle.info)

    @router.get("/model")
    async def model() -> Manifest:
        """The model card: intended use, training data and measured figures."""
        return pool.bundle.manifest

    @router.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Metrics in Prometheus's text format."""
        return Response(generate_latest(measured.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
