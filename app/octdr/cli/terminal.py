"""What `octdr diagnose` shows: answers on standard output, and progress on standard error."""

import sys
import time
from collections import Counter
from typing import Self

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from octdr.cli.printing import printable
from octdr.result import Result
from octdr.workers.archive.entry import Entry

ERROR, SKIPPED, RESUMED = "failed", "skipped as not B-scans", "done earlier"
ROW = "{:<17}  {:<5}  {:>5}  {}"
LOGGED_PROGRESS_S = 5
"""How often progress is printed where there is no terminal to draw a bar on."""


class Terminal:
    def __init__(self, total: int, resumed: int, json: bool, table: bool) -> None:
        self.tally = Counter({RESUMED: resumed})
        self._total, self._json, self._table = total, json, table and not json
        self._heading = [ROW.format("OUTCOME", "REFER", "P(DR)", "FILE")]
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

    def show(self, entry: Entry) -> None:
        content = entry.content
        if self._json:
            print(entry.json_line(), end="", flush=True)
        elif self._table:
            print(*self._heading, *_table_lines(entry), sep="\n", flush=True)
            self._heading = []
            if isinstance(content, Result):
                self._intended_use = content.model.intended_use
        self.count(content.outcome if isinstance(content, Result) else ERROR)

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


def _table_lines(entry: Entry) -> list[str]:
    content = entry.content
    if isinstance(content, Result):
        refer = {True: "yes", False: "no", None: "-"}[content.refer]
        probability = "-" if content.dr_probability is None else f"{content.dr_probability:.2f}"
        cells = [content.outcome, refer, probability]
        findings = [*content.quality.problems, *content.quality.notes]
        remarks = [f"{finding.code}: {finding.advice}" for finding in findings]
    else:
        cells, remarks = ["error", "-", "-"], [f"{content.code}: {content.detail}"]
    lines = [ROW.format(*cells, entry.path), *(f"    {remark}" for remark in remarks)]
    return [printable(line) for line in lines]
