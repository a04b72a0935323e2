"""Starts the workers, then listens until it is told to stop."""

import asyncio
import contextlib
import gc
import signal
import ssl
import sys

import uvicorn
import uvloop
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from octdr.bundle import Bundle
from octdr.errors import SettingsError
from octdr.service.app import create_app
from octdr.service.monitoring import log_as_json
from octdr.service.settings import Settings
from octdr.workers.pool import Pool, available_cpus

KEEP_ALIVE_S = 620
"""Longer than a load balancer keeps an idle connection (600 s on Google Cloud), so that none
sends a request down one that is closing."""
LINGER_S = 5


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


class Linger:
    """Lets a refusal reach a client that is still sending.

    Closing a socket with unread data resets it, and a client such as urllib then sees a broken
    pipe in place of its 401 or 503. uvicorn drains only the connections that it keeps alive.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not _closes_afterwards(scope):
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


def _closes_afterwards(scope: Scope) -> bool:
    connection = Headers(scope=scope).get("connection", "")
    return scope["http_version"] == "1.0" or "close" in connection.lower()
