"""Runs `octdr diagnose`, and shows answers and progress in a terminal."""

import asyncio
import json
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import aclosing, nullcontext
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from octdr.bundle import Bundle
from octdr.cli.common import printable
from octdr.errors import OctdrError, OutputError
from octdr.result import Change, Eye, Visit
from octdr.workers.archive import diagnose_all, list_items
from octdr.workers.jobs import Answer, Job, Reply
from octdr.workers.outputs import Reports, ResultsFile, open_results
from octdr.workers.pool import PoolSettings
from octdr.workers.table import TABULAR, json_line

ERROR, SKIPPED, RESUMED = "failed", "skipped as not B-scans", "done earlier"
ROW = "{:<17}  {:<5}  {:<8}  {:>5}  {}"
SIDES = {"R": "Right", "L": "Left", None: "Unknown"}
LOGGED_PROGRESS_S = 5
"""How often progress is printed where there is no terminal to draw a bar on."""


def run_folders(
    paths: Sequence[Path],
    job: Job,
    settings: PoolSettings,
    scheduler: str | None,
    as_json: bool,
    results_path: Path | None,
    out: Path | None,
) -> bool:
    """True if there were scans, and none gave an error."""

    async def run(results: ResultsFile | None) -> Counter[str]:
        done = results.done if results else {}
        due = [
            item
            for item in items
            if item not in done or (reports and not done[item] and not reports.is_current(item))
        ]
        with Terminal(len(items), len(items) - len(due), as_json, table=not results) as terminal:
            async with aclosing(diagnose_all(due, job, bundle, settings, scheduler)) as replies:
                async for item, reply in replies:
                    if reply is None:
                        terminal.count(SKIPPED)
                        continue
                    if reports and isinstance(reply, Answer):
                        reports.write(item, reply.content)
                    if results and item not in done:  # It may only have lacked a report.
                        results.add(item, reply)
                    terminal.show(item.path, reply)
        return terminal.tally

    bundle, suffix = Bundle.load(settings.models), results_path and results_path.suffix.lower()
    whole = as_json or suffix == ".jsonl" or (out and job.format == "json")
    if not whole and (dropped := job.include - (TABULAR if suffix else frozenset())):
        _say(
            f"Warning: a table has no place for {', '.join(sorted(dropped))}. "
            "Add --json, or give --results a .jsonl file."
        )
    try:
        items = list_items(paths, ignore=[path for path in (results_path, out) if path])
        if reports := out and Reports(out, bundle.info.sha256, job):
            reports.check_free(items)
        opened = results_path and open_results(results_path, items, bundle.info.sha256, job)
        with opened or nullcontext() as results:
            if results:
                _announce(results)
            tally = asyncio.run(run(results))
    except BrokenPipeError:
        raise  # The reader has seen enough, as `head` does; typer exits quietly.
    except OSError as error:
        raise OutputError(f"The run cannot go on: {error}") from error
    return tally.total() > tally[SKIPPED] and not tally[ERROR]


def _announce(results: ResultsFile) -> None:
    if results.backup:
        reasons = ", ".join(f"{count} {reason}" for reason, count in results.replaced.items())
        _say(f"Replacing rows: {reasons}. The file as it was is kept as {results.backup}.")
    if results.unlike:
        _say(
            f"Warning: {results.unlike} rows, of files outside this run, are of another model or "
            "other options. They stay: see their model_sha256 and options."
        )


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


class Terminal:
    """Answers go to standard output, and progress to standard error."""

    def __init__(self, total: int, resumed: int, json: bool, table: bool) -> None:
        self.tally = Counter({RESUMED: resumed})
        self._total, self._json, self._table = total, json, table and not json
        self._heading = [ROW.format("OUTCOME", "REFER", "PRIORITY", "P(DR)", "FILE")]
        self._intended_use: str | None = None
        self._logged_at = time.monotonic()
        self._console = Console(stderr=True, soft_wrap=True)
        self._progress = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            disable=not self._console.is_terminal,
        )
        self._bar = self._progress.add_task("Diagnosing", total=total, completed=resumed)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()
        self._print_progress()
        if self._intended_use:
            print(self._intended_use, file=sys.stderr)

    def show(self, path: Path, reply: Reply) -> None:
        if self._json:
            print(json.dumps(json_line(path, reply)), flush=True)
        elif self._table:
            print(*self._heading, *_table_lines(path, reply), sep="\n", flush=True)
            self._heading = []
            if isinstance(reply, Answer):
                self._intended_use = reply.result.model.intended_use
        self.count(reply.result.outcome if isinstance(reply, Answer) else ERROR)

    def count(self, kind: str) -> None:
        self.tally[kind] += 1
        self._progress.advance(self._bar)
        due = time.monotonic() - self._logged_at > LOGGED_PROGRESS_S
        if self._progress.disable and due and self.tally.total() < self._total:
            self._logged_at = time.monotonic()
            self._print_progress()

    def _print_progress(self) -> None:
        kinds = ", ".join(f"{count} {kind}" for kind, count in self.tally.items() if count)
        done = f"{self.tally.total()} of {self._total} files" if self._total else "Found no files"
        print(f"{done}: {kinds}." if kinds else f"{done}.", file=sys.stderr)


def _table_lines(path: Path, reply: Reply) -> list[str]:
    if isinstance(reply, OctdrError):
        cells, remarks = ["error", "-", "-", "-"], [f"{reply.code}: {reply}"]
    else:
        result = reply.result
        refer = {True: "yes", False: "no", None: "-"}[result.refer]
        probability = "-" if result.dr_probability is None else f"{result.dr_probability:.2f}"
        cells = [result.outcome, refer, result.priority or "-", probability]
        findings = [f.code + (" (centre)" if f.centre_involving else "") for f in result.findings]
        remarks = [f"findings: {', '.join(findings)}"] if findings else []
        issues = [*result.quality.problems, *result.quality.notes]
        remarks += [f"{issue.code}: {issue.advice}" for issue in issues]
    lines = [ROW.format(*cells, path), *(f"    {remark}" for remark in remarks)]
    return [printable(line) for line in lines]


def visit_lines(result: Visit) -> Iterator[str]:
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
