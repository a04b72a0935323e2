"""The routes that describe the service. None needs a key, and none waits for a worker."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from octdr.bundle import Manifest
from octdr.result import ModelInfo, Record
from octdr.service import schema
from octdr.service.metrics import Metrics
from octdr.workers.errors import NotReadyError
from octdr.workers.pool import Pool


class Alive(Record):
    status: Literal["ok"] = "ok"


class Ready(Alive):
    workers: int
    """Those that have diagnosed a simulated scan."""
    model: ModelInfo


def status_routes(pool: Pool, measured: Metrics) -> APIRouter:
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
