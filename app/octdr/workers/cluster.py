"""Runs jobs on a Dask cluster whose workers see the files at the same paths."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast
from uuid import uuid4

from distributed import Client, KilledWorker, Worker, WorkerPlugin, get_worker

from octdr.workers.errors import ClusterError
from octdr.workers.messages import Failure, Job, Reply
from octdr.workers.pool import Pool
from octdr.workers.worker import worker_lost


class PoolPlugin(WorkerPlugin):
    """Gives each Dask worker a pool, with a process for each of its threads.

    Dask cannot stop a thread that overruns, and a decoder's crash would take the worker down.
    """

    def __init__(self, models: Path | None, time_limit_s: float) -> None:
        self._models, self._time_limit_s = models, time_limit_s

    async def setup(self, worker: Worker) -> None:
        self.pool = Pool(worker.state.nthreads, self._models, self._time_limit_s)
        await self.pool.__aenter__()

    async def teardown(self, worker: Worker) -> None:
        await self.pool.close()


async def run_on_worker(plugin: str, job: Job, source: Path) -> Reply:
    return await cast(PoolPlugin, get_worker().plugins[plugin]).pool.run(job, source)


@dataclass(frozen=True)
class Cluster:
    _client: Client
    _plugin: str

    async def run(self, job: Job, source: Path) -> Reply:
        """Dask itself moves a lost worker's tasks to the others."""
        try:
            future = self._client.submit(run_on_worker, self._plugin, job, source, pure=False)
            return cast(Reply, await future)
        except KilledWorker:
            return Failure.of(worker_lost())


@asynccontextmanager
async def connect(address: str, models: Path | None, time_limit_s: float) -> AsyncIterator[Cluster]:
    name = f"octdr-{uuid4()}"
    async with AsyncExitStack() as stack:
        try:
            client = Client(address, asynchronous=True)  # type: ignore[no-untyped-call]
            await stack.enter_async_context(client)
        except (OSError, ValueError) as error:
            raise ClusterError(f"No Dask scheduler answers at {address}: {error}") from error
        stack.push_async_callback(client.unregister_worker_plugin, name)
        await client.register_plugin(PoolPlugin(models and models.absolute(), time_limit_s), name)
        yield Cluster(client, name)
