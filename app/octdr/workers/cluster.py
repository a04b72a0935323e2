"""Runs jobs on a Dask cluster whose workers see the files at the same paths."""

from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager
from typing import Any, cast
from uuid import uuid4

from distributed import Client, KilledWorker, Worker, WorkerPlugin, get_worker

from octdr.bundle import Bundle
from octdr.errors import ClusterError, WorkerLostError
from octdr.workers.jobs import Job, OnDisk, Reply
from octdr.workers.pool import Pool, PoolSettings


class PoolPlugin(WorkerPlugin):
    """Gives each Dask worker a pool, with a process for each of its threads.

    Dask cannot stop a thread that overruns, and a decoder's crash would take the worker down.
    """

    def __init__(self, bundle: Bundle, settings: PoolSettings) -> None:
        self._bundle, self._settings = bundle, settings

    async def setup(self, worker: Worker) -> None:
        self.pool = Pool(worker.state.nthreads, self._bundle, self._settings)
        await self.pool.__aenter__()

    async def teardown(self, worker: Worker) -> None:
        await self.pool.__aexit__()


async def run_on_worker(plugin: str, job: Job, source: OnDisk) -> Reply:
    return await cast(PoolPlugin, get_worker().plugins[plugin]).pool.run(job, source)


@asynccontextmanager
async def connect(
    address: str, bundle: Bundle, settings: PoolSettings
) -> AsyncIterator[Callable[[Job, OnDisk], Awaitable[Reply]]]:
    """Gives the counterpart of `Pool.run`. Dask itself moves a lost worker's jobs to the others."""

    async def run(job: Job, source: OnDisk) -> Reply:
        try:
            return cast(Reply, await client.submit(run_on_worker, name, job, source, pure=False))
        except KilledWorker:
            return WorkerLostError()
        except (CancelledError, OSError) as error:
            raise ClusterError("The Dask scheduler was lost. Run this again to go on.") from error

    name = f"octdr-{uuid4()}"
    client: Any = Client(address, asynchronous=True)  # type: ignore[no-untyped-call]
    try:
        try:
            await client
        except (OSError, ValueError) as error:
            raise ClusterError(f"No Dask scheduler answers at {address}: {error}") from error
        await client.register_plugin(PoolPlugin(bundle, settings), name)
        yield run
    finally:
        if client.status == "running":
            await client.unregister_worker_plugin(name)
        await client.close()
