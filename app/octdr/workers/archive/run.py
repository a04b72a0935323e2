"""Sends an archive's files to the workers, and gives their answers back in order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Iterable
from pathlib import Path
from typing import Protocol

from octdr.workers.archive.listing import Item
from octdr.workers.errors import WorkerLostError
from octdr.workers.messages import Failure, Job, Reply
from octdr.workers.pool import cancel_all

FILES_IN_FLIGHT = 256
"""Enough to keep a cluster busy behind one slow cube; few enough to bound memory."""


class Runner(Protocol):
    """A local `Pool`, or a Dask `Cluster`."""

    async def run(self, job: Job, source: Path) -> Reply: ...


async def run_all(
    runner: Runner, job: Job, items: Iterable[Item]
) -> AsyncGenerator[tuple[Item, Reply]]:
    flight: deque[asyncio.Task[tuple[Item, Reply]]] = deque()
    try:
        for item in items:
            flight.append(asyncio.create_task(_run_one(runner, job, item)))
            if len(flight) == FILES_IN_FLIGHT:
                yield await flight.popleft()
        while flight:
            yield await flight.popleft()
    finally:
        await cancel_all(flight)


async def _run_one(runner: Runner, job: Job, item: Item) -> tuple[Item, Reply]:
    """A lost worker earns one more try: it may have been killed through no fault of the file."""
    reply = await runner.run(job, item.path.absolute())
    if isinstance(reply, Failure) and reply.code == WorkerLostError.code:
        reply = await runner.run(job, item.path.absolute())
    return item, reply
