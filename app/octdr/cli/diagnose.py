"""The commands that examine scans: `octdr diagnose` and `octdr visit`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from octdr.cli.common import Models, Workers, printable

FORMATS = "json, png, pdf, fhir, dicom-sr or dicom-pdf"
Format = Annotated[str | None, Option(metavar="NAME", help=f"Report as {FORMATS}.")]
Subject = Annotated[str | None, Option(metavar="ID", help="The patient ID to file reports under.")]
Microns = Annotated[float | None, Option(metavar="µm", help="Pixel size, if the file lacks it.")]
Side = Annotated[str | None, Option(metavar="R|L", help="The eye of every scan.")]
Parts = Annotated[
    str, Option(metavar="PARTS", help="Parts of the result to add, with commas, as for the API.")
]


def diagnose(
    paths: Annotated[list[Path], Argument(help="Files and folders.")],
    json: Annotated[bool, Option("--json", help="Print a JSON line a file, not a table.")] = False,
    results: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write to this .csv or .jsonl, resuming it if it exists."),
    ] = None,
    format: Format = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where the reports go.")] = None,
    subject: Subject = None,
    axial_um: Microns = None,
    lateral_um: Microns = None,
    laterality: Side = None,
    frame: Annotated[int | None, Option(metavar="N", help="A volume's frame, from 0.")] = None,
    include: Parts = "",
    workers: Workers = None,
    models: Models = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Diagnose files and folders, carrying on past bad files.

    Exits with 1 if any file gave an error.
    """
    from octdr.cli.terminal import run_folders
    from octdr.workers.jobs import Job
    from octdr.workers.pool import PoolSettings

    if bool(format) != bool(out):
        raise BadParameter(
            "--format and --out go together, and write a report for each scan. "
            "For one CSV or JSON-lines file, use --results FILE."
        )
    if out and out.resolve() in {path.resolve() for path in paths}:
        raise BadParameter("Reports would be taken for scans. Give --out its own folder.")
    stated = {"axial_um": axial_um, "lateral_um": lateral_um, "laterality": laterality}
    asked = {"frame": frame, "include": include, "format": format or "json"}
    job = Job.parse(stated | asked, subject=subject)
    settings = PoolSettings.load(workers=workers, models=models)
    if not run_folders(paths, job, settings, scheduler, json, results, out):
        raise Exit(1)


def visit(
    paths: Annotated[list[Path], Argument(help="Today's scans: files, or a folder a volume.")],
    prior: Annotated[
        list[Path] | None, Option(metavar="PATH", help="An earlier scan. Repeat it for each.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the API's JSON, not a summary.")] = False,
    format: Format = "json",
    out: Annotated[Path | None, Option(metavar="FILE", help="A new file for the report.")] = None,
    subject: Subject = None,
    axial_um: Microns = None,
    lateral_um: Microns = None,
    laterality: Side = None,
    include: Parts = "",
    models: Models = None,
) -> None:
    """Examine one patient's eyes together, and compare them with earlier scans."""
    from octdr.bundle import Bundle
    from octdr.cli.terminal import visit_lines
    from octdr.pipeline import Pipeline, examine_visit
    from octdr.reading.sources import read_scan
    from octdr.reporting import write_report
    from octdr.workers.jobs import Job
    from octdr.workers.pool import PoolSettings

    if format != "json" and not out:
        raise BadParameter("--format needs --out, the file to write.")
    if out and out.exists():
        raise BadParameter(f"{printable(str(out))} exists. Give --out a new name.")
    stated = {"axial_um": axial_um, "lateral_um": lateral_um, "laterality": laterality}
    job = Job.parse(stated | {"include": include, "format": format})
    pipeline = Pipeline(Bundle.load(PoolSettings.load(models=models).models))
    examined = examine_visit(pipeline, map(read_scan, paths), map(read_scan, prior or []), job)
    if out:
        out.write_bytes(write_report(examined, job.format, subject).content)
    print(examined.result.model_dump_json() if json else "\n".join(visit_lines(examined.result)))
    print(printable(pipeline.bundle.info.intended_use), file=sys.stderr)
