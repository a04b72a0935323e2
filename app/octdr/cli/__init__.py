"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import typer

from octdr.cli.diagnose import diagnose
from octdr.cli.serve import serve
from octdr.errors import OctdrError

app = typer.Typer(
    help="Find diabetic retinopathy in OCT B-scans.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (serve, diagnose):
    app.command()(command)


def main() -> None:
    try:
        app()
    except OctdrError as error:
        raise SystemExit(f"Error: {error}") from error
