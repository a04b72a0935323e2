"""`octdr serve`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from octdr.cli.options import Models, Workers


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
    from octdr.service.settings import Settings

    settings = Settings.load(
        host=host,
        port=port,
        workers=workers,
        models=models,
        tls_cert=tls_cert,
        tls_key=tls_key,
        gateway_authenticates=gateway_authenticates or None,
    )
    from octdr.service.server import run

    run(settings)
