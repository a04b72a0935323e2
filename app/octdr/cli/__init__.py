"""The command line. Each command imports what it needs when it runs, so `--help` is quick."""

import typer

from octdr.cli.diagnose import diagnose, visit
from octdr.cli.research import (
    score_layers,
    simulate,
    train_appearance,
    train_atlas,
    train_panels,
    train_segmenter,
)
from octdr.cli.serve import bridge, serve
from octdr.cli.site import calibrate, evaluate, train
from octdr.errors import OctdrError

app = typer.Typer(
    help="Find diabetic retinopathy in OCT B-scans.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
CLINICAL = (serve, diagnose, visit, bridge)
SITE = (evaluate, calibrate, train)
RESEARCH = (simulate, score_layers, train_segmenter, train_appearance, train_atlas, train_panels)
for command in (*CLINICAL, *SITE, *RESEARCH):
    app.command()(command)


def main() -> None:
    try:
        app()
    except OctdrError as error:
        raise SystemExit(f"Error: {error}") from error
    except OSError as error:
        what = f"cannot use {error.filename}: " if error.filename else ""
        raise SystemExit(f"Error: {what}{error.strerror or error}.") from error
