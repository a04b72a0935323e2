"""Sends an archive's files to the workers, and gives their replies back in order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, aclosing
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from octdr.bundle import Bundle
from octdr.errors import ClusterError, OctdrError, WorkerLostError
from octdr.workers.archive.listing import Item, list_items
from octdr.workers.archive.table import TABULAR, Row, columns, flat_row
from octdr.workers.jobs import Answer, Job, OnDisk, Reply
from octdr.workers.pool import Pool, PoolSettings, available_cpus, cancel_all

if TYPE_CHECKING:
    from octdr.workers.cluster import Cluster

FILES_IN_FLIGHT = 256
"""Enough to keep a cluster busy behind one slow cube; few enough to bound memory."""

Submit = Callable[[Job, OnDisk], Awaitable[Reply]]


def tabulate(folder: Path, job: Job, bundle: Bundle, settings: PoolSettings) -> list[Row]:
    """An optional part that has no columns is kept whole, in a cell under its own name."""
    whole, interrupted = sorted(map(str, job.include - TABULAR)), Event()
    blank = dict.fromkeys([*columns(job.include), *whole]) | {"model_sha256": bundle.info.sha256}

    async def collect() -> list[Row]:
        rows = []
        async with aclosing(diagnose_all(list_items([folder]), job, bundle, settings)) as replies:
            async for item, reply in replies:
                if interrupted.is_set():
                    break
                if reply is not None:
                    rows.append(blank | flat_row(item.path, reply))
                if isinstance(reply, Answer):
                    rows[-1] |= reply.result.model_dump(mode="json", include=set(whole))
        return rows

    with ThreadPoolExecutor(1) as thread:  # A notebook's own thread already runs an event loop.
        try:
            return thread.submit(asyncio.run, collect()).result()
        finally:
            interrupted.set()


async def diagnose_all(
    items: Sequence[Item],
    job: Job,
    bundle: Bundle,
    settings: PoolSettings,
    scheduler: str | None = None,
) -> AsyncGenerator[tuple[Item, Reply | None]]:
    """The reply is None for a file that was skipped as no B-scan."""
    if not items:
        return
    async with (
        _workers(len(items), bundle, settings, scheduler) as workers,
        aclosing(in_order(workers.run, job, items)) as replies,
    ):
        async for item, reply in replies:
            skipped = isinstance(reply, OctdrError) and item.may_skip(reply.code)
            yield item, None if skipped else reply


async def in_order(
    submit: Submit, job: Job, items: Iterable[Item]
) -> AsyncGenerator[tuple[Item, Reply]]:
    flight: deque[asyncio.Task[tuple[Item, Reply]]] = deque()
    try:
        for item in items:
            flight.append(asyncio.create_task(_run_one(submit, job, item)))
            if len(flight) == FILES_IN_FLIGHT:
                yield await flight.popleft()
        while flight:
            yield await flight.popleft()
    finally:
        await cancel_all(flight)


async def _run_one(submit: Submit, job: Job, item: Item) -> tuple[Item, Reply]:
    # Hashed first: a file that changes meanwhile then no longer matches its row, and is done again.
    await asyncio.to_thread(lambda: item.sha256)
    reply = await submit(job, item.source)
    if isinstance(reply, WorkerLostError):  # It may have been killed through no fault of the file.
        reply = await submit(job, item.source)
    return item, reply


def _workers(
    files: int, bundle: Bundle, settings: PoolSettings, scheduler: str | None
) -> "AbstractAsyncContextManager[Pool | Cluster]":
    if not scheduler:
        size = 1 if files == 1 else min(files, settings.workers or available_cpus())
        return Pool(size, bundle, settings)
    try:
        from octdr.workers.cluster import connect
    except ModuleNotFoundError as error:
        raise ClusterError("--scheduler needs the dask extra: see docs/archives.md.") from error
    return connect(scheduler, bundle, settings)
