"""Runs `octdr diagnose`, and sends each answer where the user asked for it."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from dataclasses import dataclass
from pathlib import Path

from octdr.bundle import Bundle
from octdr.cli.terminal import ERROR, SKIPPED, Terminal
from octdr.workers.archive.entry import Entry
from octdr.workers.archive.ledger import Ledger, open_ledger
from octdr.workers.archive.listing import Item, list_items, location
from octdr.workers.archive.reports import Reports
from octdr.workers.archive.run import Runner, run_all
from octdr.workers.errors import ClusterError, OutputError
from octdr.workers.messages import Answer, Failure, Job, Reply
from octdr.workers.pool import Pool, available_cpus
from octdr.workers.settings import PoolSettings


@dataclass(frozen=True)
class Batch:
    job: Job
    settings: PoolSettings
    scheduler: str | None
    json: bool
    results: Path | None
    reports: Reports | None

    def run(self, paths: Sequence[Path]) -> bool:
        """True if there were scans, and none gave an error."""
        outputs = self.results, self.reports.folder if self.reports else None
        try:
            items = list_items(paths, ignore=[path for path in outputs if path])
            if self.reports:
                self.reports.check_free(items)
            with open_ledger(self.results) if self.results else nullcontext() as ledger:
                tally = asyncio.run(self._run(items, ledger))
        except BrokenPipeError:
            raise  # The reader has seen enough, as `head` does; typer exits quietly.
        except OSError as error:
            raise OutputError(f"The run cannot go on: {error}") from error
        return tally.total() > tally[SKIPPED] and not tally[ERROR]

    async def _run(self, items: list[Item], ledger: Ledger | None) -> Counter[str]:
        due = [item for item in items if not (ledger and self._is_done(item, ledger))]
        with Terminal(len(items), len(items) - len(due), self.json, table=not ledger) as terminal:
            if due:
                async with (
                    self._runner(len(due)) as runner,
                    aclosing(run_all(runner, self.job, due)) as replies,
                ):
                    async for item, reply in replies:
                        self._deliver(item, reply, ledger, terminal)
        return terminal.tally

    def _is_done(self, item: Item, ledger: Ledger) -> bool:
        if (path := location(item.path)) not in ledger.done:
            return False
        failed = ledger.done[path] is not None
        return failed or not self.reports or self.reports.path(item).exists()

    def _deliver(self, item: Item, reply: Reply, ledger: Ledger | None, terminal: Terminal) -> None:
        if isinstance(reply, Failure) and item.may_skip(reply.code):
            terminal.count(SKIPPED)
            return
        if self.reports and isinstance(reply, Answer):
            self.reports.write(item, reply.content)
        entry = Entry(item.path, reply)
        if ledger and location(item.path) not in ledger.done:  # It may only have lacked a report.
            ledger.add(entry)
        terminal.show(entry)

    def _runner(self, files: int) -> AbstractAsyncContextManager[Runner]:
        settings, bundle = self.settings, Bundle.load(self.settings.models)
        if not self.scheduler:
            size = 1 if files == 1 else min(files, settings.workers or available_cpus())
            return Pool(size, bundle, settings.job_timeout)
        try:
            from octdr.workers.cluster import connect
        except ModuleNotFoundError as error:
            raise ClusterError("--scheduler needs the dask extra: see docs/archives.md.") from error
        return connect(self.scheduler, bundle, settings.job_timeout)
