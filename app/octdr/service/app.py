"""Puts the routes together around a running pool."""

from functools import partial
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from octdr.service import review, schema
from octdr.service.admission import Admission
from octdr.service.keys import KeyCheck
from octdr.service.linger import Linger
from octdr.service.logs import log_request
from octdr.service.metrics import Metrics
from octdr.service.observer import Observer
from octdr.service.problems import answer_errors_with_problems
from octdr.service.scans import scan_routes
from octdr.service.settings import Settings
from octdr.service.status import status_routes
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
        swagger_ui_parameters={"validatorUrl": None},  # The default is a site on the internet.
    )
    app.include_router(
        scan_routes(pool, admission, settings.upload_timeout),
        dependencies=[Depends(KeyCheck(settings.api_keys))] if settings.api_keys else [],
    )
    app.include_router(status_routes(pool, metrics))
    app.include_router(review.router)
    answer_errors_with_problems(app)
    app.add_middleware(Observer, [partial(log_request, pool.bundle.info), metrics.count])
    app.add_middleware(Linger)
    app.openapi_schema = schema.complete(app.openapi())
    return app


def _admission(settings: Settings, pool: Pool) -> Admission:
    waiting = settings.queue_requests
    if waiting is None:
        waiting = QUEUE_REQUESTS_PER_WORKER * pool.size
    return Admission(pool.size + waiting, settings.queue_bytes, pool.profile.max_upload_bytes)
