"""The commands that run until stopped: `octdr serve` and `octdr bridge`."""

import logging
import os
import signal
import sys
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from octdr.cli.common import Models, Workers


def serve(
    host: Annotated[
        str | None, Option(metavar="ADDRESS", help="Where to listen. [default: 127.0.0.1]")
    ] = None,
    port: Annotated[int | None, Option(metavar="N", help="[default: 8000]")] = None,
    workers: Workers = None,
    models: Models = None,
    tls_cert: Annotated[
        Path | None, Option(metavar="FILE", help="Serve HTTPS with this PEM certificate chain.")
    ] = None,
    tls_key: Annotated[Path | None, Option(metavar="FILE", help="Its private key.")] = None,
    gateway_authenticates: Annotated[
        bool,
        Option(
            "--gateway-authenticates",
            help="Serve beyond loopback without API keys, because a gateway checks every caller.",
        ),
    ] = False,
) -> None:
    """Serve the HTTP API and the review page.

    Each option is also an OCTDR_* variable. API keys come from OCTDR_API_KEYS alone.
    """
    from octdr.service.server import Settings, run

    settings = Settings.load(
        host=host,
        port=port,
        workers=workers,
        models=models,
        tls_cert=tls_cert,
        tls_key=tls_key,
        gateway_authenticates=gateway_authenticates or None,
    )
    run(settings)


def _setting(variable: str, metavar: str, help: str, **more: Any) -> Any:
    return Option(envvar=variable, metavar=metavar, help=help, **more)


def bridge(
    orthanc_url: Annotated[
        str, _setting("ORTHANC_URL", "URL", "Orthanc's REST API.")
    ] = "http://127.0.0.1:8042",
    octdr_url: Annotated[
        str, _setting("BRIDGE_OCTDR_URL", "URL", "The service.")
    ] = "http://127.0.0.1:8000",
    forward_to: Annotated[
        str | None,
        _setting("BRIDGE_FORWARD_TO", "NAME", "Send reports on to this modality of Orthanc's."),
    ] = None,
    since: Annotated[
        date | None,
        _setting("BRIDGE_SINCE", "YYYY-MM-DD", "Ignore earlier scans.", parser=date.fromisoformat),
    ] = None,
    poll_s: Annotated[
        float, _setting("BRIDGE_POLL_S", "SECONDS", "Between looks at Orthanc.", min=0.01)
    ] = 2,
) -> None:
    """Report on the OCT scans that reach an Orthanc archive.

    Logins come from ORTHANC_USER, ORTHANC_PASSWORD and BRIDGE_API_KEY alone.
    """
    from octdr.bridge import Bridge
    from octdr.bridge.peers import Octdr, Orthanc

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("bridge").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # As PID 1 it has no default handler.
    orthanc = Orthanc(orthanc_url, os.getenv("ORTHANC_USER"), os.getenv("ORTHANC_PASSWORD", ""))
    octdr = Octdr(octdr_url, os.getenv("BRIDGE_API_KEY"))
    Bridge(orthanc, octdr, since or date.min, poll_s, forward_to).run()
