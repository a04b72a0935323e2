"""`octdr visit`"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from octdr.cli.diagnose import Microns
from octdr.cli.options import Models
from octdr.cli.printing import printable

if TYPE_CHECKING:
    from octdr.result import Change, Eye, Visit

SIDES = {"R": "Right", "L": "Left", None: "Unknown"}


def visit(
    paths: Annotated[list[Path], Argument(help="Today's scans: files, or a folder a volume.")],
    prior: Annotated[
        list[Path] | None, Option(metavar="PATH", help="An earlier scan. Repeat it for each.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the API's JSON, not a summary.")] = False,
    format: Annotated[str, Option(metavar="NAME", help="The report's format.")] = "json",
    out: Annotated[Path | None, Option(metavar="FILE", help="A new file for the report.")] = None,
    subject: Annotated[
        str | None, Option(metavar="ID", help="The patient ID to file the report under.")
    ] = None,
    axial_um: Microns = None,
    lateral_um: Microns = None,
    laterality: Annotated[str | None, Option(metavar="R|L", help="The eye of every scan.")] = None,
    include: Annotated[str, Option(metavar="PARTS", help="As for `diagnose`.")] = "",
    models: Models = None,
) -> None:
    """Examine one patient's eyes together, and compare them with earlier scans."""
    from octdr.bundle import Bundle
    from octdr.pipeline import Pipeline, examine_visit
    from octdr.reading.sources import read_scan
    from octdr.reporting import write_report
    from octdr.workers.jobs import Diagnose
    from octdr.workers.pool import PoolSettings

    if format != "json" and not out:
        raise typer.BadParameter("--format needs --out, the file to write.")
    if out and out.exists():
        raise typer.BadParameter(f"{printable(str(out))} exists. Give --out a new name.")
    sizes = {"axial_um": axial_um, "lateral_um": lateral_um}
    job = Diagnose.parse(sizes | {"laterality": laterality, "include": include, "format": format})
    pipeline = Pipeline(Bundle.load(PoolSettings.load(models=models).models))
    examined = examine_visit(pipeline, map(read_scan, paths), map(read_scan, prior or []), job)
    if out:
        out.write_bytes(write_report(examined, job.format, subject).content)
    result = examined.result
    print(result.model_dump_json() if json else "\n".join(_summary(result)))
    print(printable(pipeline.bundle.info.intended_use), file=sys.stderr)


def _summary(result: Visit) -> Iterator[str]:
    yield f"Visit: {_verdict(result)}"
    yield from (f"    {note.code}: {note.advice}" for note in result.notes)
    for eye in result.eyes:
        yield f"{SIDES[eye.laterality]} eye: {_verdict(eye)}"
        for scan in eye.scans:
            facts = [scan.outcome.value, *(finding.code for finding in scan.findings)]
            facts += [f"centre {um:.0f} µm"] if (um := scan.central_thickness_um) else []
            yield f"    scan {scan.id.rpartition('/')[2]}: {', '.join(facts)}"
            issues = (*scan.quality.problems, *scan.quality.notes)
            yield from (f"        {issue.code}: {issue.advice}" for issue in issues)
        yield from (f"    {line}" for line in (_changes(eye.change) if eye.change else ()))


def _verdict(result: Visit | Eye) -> str:
    action = {True: f"refer, {result.priority} priority", False: "no referral", None: "retake"}
    return f"{result.outcome} ({action[result.refer]})"


def _changes(change: Change) -> Iterator[str]:
    if change.central_thickness_um is not None:
        side = "within" if change.within_repeatability else "beyond"
        yield (
            f"central thickness {change.central_thickness_um:+.0f} µm, "
            f"{side} the repeatability of {change.repeatability_um:.0f} µm"
        )
    for kind in ("new", "resolved", "uncompared"):
        if codes := getattr(change, f"{kind}_findings"):
            yield f"{kind}: {', '.join(codes)}"
    yield from (f"{note.code}: {note.advice}" for note in change.notes)
