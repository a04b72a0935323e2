"""`octdr diagnose`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from octdr.cli.options import Models, Workers

Microns = Annotated[float | None, Option(metavar="µm", help="Pixel size, if the file lacks it.")]


def diagnose(
    paths: Annotated[list[Path], Argument(help="Files and folders.")],
    json: Annotated[bool, Option("--json", help="Print a JSON line a file, not a table.")] = False,
    results: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write to this .csv or .jsonl, resuming it if it exists."),
    ] = None,
    format: Annotated[
        str | None,
        Option(metavar="NAME", help="Reports as json, png, pdf, fhir, dicom-sr or dicom-pdf."),
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where the reports go.")] = None,
    subject: Annotated[
        str | None, Option(metavar="ID", help="The patient ID to file the reports under.")
    ] = None,
    axial_um: Microns = None,
    lateral_um: Microns = None,
    laterality: Annotated[str | None, Option(metavar="R|L", help="The eye.")] = None,
    frame: Annotated[int | None, Option(metavar="N", help="A volume's frame, from 0.")] = None,
    include: Annotated[
        str,
        Option(metavar="PARTS", help="Parts of the result to add, with commas, as for the API."),
    ] = "",
    workers: Workers = None,
    models: Models = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Diagnose files and folders, carrying on past bad files.

    Exits with 1 if any file gave an error.
    """
    from octdr.cli.batch import Batch
    from octdr.workers.jobs import Diagnose
    from octdr.workers.pool import PoolSettings

    _check_outputs(paths, format, out)
    job = Diagnose.parse(
        {
            "axial_um": axial_um,
            "lateral_um": lateral_um,
            "laterality": laterality,
            "frame": frame,
            "include": include,
            "format": format or "json",
        },
        subject=subject,
    )
    settings = PoolSettings.load(workers=workers, models=models)
    if not Batch(job, settings, scheduler, json, results, out).run(paths):
        raise typer.Exit(1)


def _check_outputs(paths: list[Path], format: str | None, out: Path | None) -> None:
    if bool(format) != bool(out):
        raise typer.BadParameter(
            "--format and --out go together, and write a report for each scan. "
            "For one CSV or JSON-lines file, use --results FILE."
        )
    if out and out.resolve() in {path.resolve() for path in paths}:
        raise typer.BadParameter("Reports would be taken for scans. Give --out its own folder.")
