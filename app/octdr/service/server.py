"""Starts the workers, then listens until it is told to stop."""

import gc
import signal
import ssl
import sys

import uvicorn
import uvloop

from octdr.bundle import Bundle
from octdr.service.app import create_app
from octdr.service.logs import log_as_json
from octdr.service.settings import Settings
from octdr.workers.errors import SettingsError
from octdr.workers.pool import Pool, available_cpus

KEEP_ALIVE_S = 75
"""Longer than load balancers keep an idle connection, so that none reuses a closing one."""


def run(settings: Settings) -> None:
    log_as_json()
    # uvicorn finishes the requests that it has accepted, and then passes the signal on to this.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    uvloop.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    workers = settings.workers or available_cpus()
    async with Pool(workers, Bundle.load(settings.models), settings.job_timeout) as pool:
        config = uvicorn.Config(
            create_app(settings, pool),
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
