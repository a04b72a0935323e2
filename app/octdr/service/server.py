"""Starts the workers, puts the routes around them, and listens until it is told to stop."""

import asyncio
import contextlib
import gc
import signal
import ssl
import sys
from importlib.metadata import version
from typing import Annotated, Self

import uvicorn
import uvloop
from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline
from pydantic import Field, FilePath, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from octdr.bundle import Bundle
from octdr.errors import SettingsError
from octdr.service import api, openapi, review
from octdr.service.access import KeyCheck, LocalOnly, is_loopback
from octdr.service.monitoring import Monitor, Observer, bad_route, log_as_json
from octdr.service.upload import Admission
from octdr.workers.pool import Pool, PoolSettings, available_cpus

QUEUE_REQUESTS_PER_WORKER = 32
KEEP_ALIVE_S = 620
"""Longer than a load balancer keeps an idle connection (600 s on Google Cloud), so that none
sends a request down one that is closing."""
LINGER_S = 5


class Settings(PoolSettings):
    """What an operator can set. docs/deployment.md describes each."""

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    api_keys: Annotated[tuple[SecretStr, ...], NoDecode] = ()
    gateway_authenticates: bool = False
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    queue_requests: int | None = Field(None, ge=0)
    queue_bytes: PositiveInt = 1280 * 2**20
    upload_timeout: float = Field(20, gt=0)

    @field_validator("api_keys", mode="before")
    @classmethod
    def _split_keys(cls, keys: object) -> object:
        if isinstance(keys, str):
            return [key.strip() for key in keys.split(",") if key.strip()]
        return keys

    @model_validator(mode="after")
    def _refuse_unsafe(self) -> Self:
        if not (is_loopback(self.host) or self.api_keys or self.gateway_authenticates):
            raise SettingsError(
                f"Serving on {self.host!r} would let anyone on the network send scans. Set "
                "OCTDR_API_KEYS, or pass --gateway-authenticates if a gateway checks every caller."
            )
        if self.tls_key and not self.tls_cert:
            raise SettingsError("A TLS key needs its certificate: pass --tls-cert.")
        return self


def run(settings: Settings) -> None:
    log_as_json()
    # uvicorn finishes the requests that it has accepted, and then passes the signal on to this.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    uvloop.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    workers = settings.workers or available_cpus()
    async with Pool(workers, Bundle.load(settings.models), settings) as pool:
        config = uvicorn.Config(
            Linger(create_app(settings, pool)),
            host=settings.host,
            port=settings.port,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_S,
        )
        try:
            config.load()
        except (ssl.SSLError, PermissionError) as error:
            raise SettingsError(
                f"The TLS certificate and key must be a readable, matching PEM pair: {error}"
            ) from error
        gc.freeze()  # A full collection over the libraries' objects would stall every request.
        await uvicorn.Server(config).serve()


def create_app(settings: Settings, pool: Pool) -> FastAPI:
    waiting = settings.queue_requests
    if waiting is None:
        waiting = QUEUE_REQUESTS_PER_WORKER * pool.size
    admission = Admission(pool.size + waiting, settings.queue_bytes, pool.max_upload_bytes)
    monitor = Monitor(pool, admission)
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
    guards = [Depends(KeyCheck(settings.api_keys))] if settings.api_keys else []
    api.add_scan_routes(app, pool, admission, settings.upload_timeout, guards)
    api.add_status_routes(app, pool, monitor.registry)
    app.include_router(review.router)
    app.exception_handler(HTTPException)(bad_route)
    if not (settings.api_keys or settings.gateway_authenticates):
        app.add_middleware(LocalOnly)
    app.add_middleware(Observer, monitor.log_and_count)
    app.openapi_schema = openapi.complete(app.openapi())
    return app


class Linger:
    """Lets a refusal reach a client that is still sending.

    Closing a socket with unread data resets it, and a client such as urllib then sees a broken
    pipe in place of its 401 or 503. uvicorn drains only the connections that it keeps alive.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = Headers(scope=scope).get("connection", "")
        if scope["http_version"] != "1.0" and "close" not in connection.lower():
            return await self._app(scope, receive, send)
        unread = True

        async def read() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_but_stay(message: Message) -> None:
            await send({**message, "more_body": True})

        await self._app(scope, read, send_but_stay)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LINGER_S):
                while unread:
                    await read()
        return await send({"type": "http.response.body"})
