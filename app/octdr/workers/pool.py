"""Keeps a number of warm workers, and gives each the job that has waited longest."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, Self

from octdr.bundle import Bundle
from octdr.errors import OctdrError
from octdr.workers.errors import NotReadyError, TimedOutError
from octdr.workers.messages import Failure, Job, Profile, Reply
from octdr.workers.worker import Source, Worker, worker_lost

logger = logging.getLogger(__name__)

START_LIMIT_S = 120.0
RESTART_PAUSE_S = 0.5
STARTS_BEFORE_REFUSING = 3
ABANDONED_GRACE_S = 1.0
"""A job that nobody waits for may run about as long as its worker would take to replace."""


def available_cpus() -> int:
    """The CPUs that this process may use, within its affinity and its container's limit."""
    import loky  # type: ignore[import-untyped]

    return int(loky.cpu_count())


class Pool:
    """Entering returns once every worker is warm, or raises the reason why one cannot be.

    Workers get the bundle from memory, so a replacement has the same models whatever is on disk.
    """

    profile: Profile

    def __init__(self, size: int, bundle: Bundle, time_limit_s: float) -> None:
        self.size, self.bundle, self._time_limit_s = size, bundle, time_limit_s
        self.warm = self.busy = 0
        self.on_worker_lost: Callable[[], None] = lambda: None
        self._turns: asyncio.Queue[asyncio.Future[Reply]] = asyncio.Queue()
        self._waiting: dict[asyncio.Future[Reply], tuple[Job, Source]] = {}
        self._keepers: list[asyncio.Task[None]] = []
        self._dying: set[asyncio.Task[None]] = set()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    async def __aenter__(self) -> Self:
        starts = [asyncio.Future[Profile]() for _ in range(self.size)]
        self._keepers = [asyncio.create_task(self._keep_worker(start)) for start in starts]
        try:
            self.profile, *_ = await asyncio.gather(*starts)
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)
        await asyncio.gather(*self._dying)

    async def run(self, job: Job, source: Source) -> Reply:
        """Cancelling this withdraws the job."""
        reply = asyncio.Future[Reply]()
        self._waiting[reply] = job, source
        self._turns.put_nowait(reply)
        try:
            return await reply
        finally:
            self._waiting.pop(reply, None)

    async def _keep_worker(self, first_start: asyncio.Future[Profile]) -> None:
        failed_starts = 0
        while True:
            try:
                await self._employ_worker(first_start)
                failed_starts = 0
                self.on_worker_lost()
                logger.warning("A worker was lost or stopped, and is being replaced.")
            except (OctdrError, OSError) as error:
                if not first_start.done():
                    return first_start.set_exception(error)
                logger.error("A worker could not be replaced: %s", error)
                failed_starts += 1
                if not self.warm and failed_starts >= STARTS_BEFORE_REFUSING:
                    self._refuse_waiting()
                await asyncio.sleep(RESTART_PAUSE_S)

    async def _employ_worker(self, first_start: asyncio.Future[Profile]) -> None:
        """Start a worker, and return when it is of no more use."""
        worker = await Worker.launch()
        try:
            async with asyncio.timeout(START_LIMIT_S):
                profile = await worker.warm_up(self.bundle)
            if not first_start.done():
                first_start.set_result(profile)
            await self._serve(worker)
        finally:
            await self._kill(worker)

    async def _kill(self, worker: Worker) -> None:
        """Closing the pool must not interrupt this, or the process would be left unreaped."""
        death = asyncio.create_task(worker.kill())
        self._dying.add(death)
        death.add_done_callback(self._dying.discard)
        await asyncio.shield(death)

    async def _serve(self, worker: Worker) -> None:
        self.warm += 1
        try:
            async with (
                _running(self._take_turns(worker)) as turns,
                _running(worker.exited()) as end,
            ):
                await asyncio.wait([turns, end], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.warm -= 1

    async def _take_turns(self, worker: Worker) -> None:
        usable = True
        while usable:
            reply = await self._turns.get()
            if not reply.done():
                self.busy += 1
                try:
                    usable = await self._do(worker.run(*self._waiting.pop(reply)), reply)
                finally:
                    self.busy -= 1
                    _settle(reply, Failure.of(worker_lost()))

    async def _do(self, job: Coroutine[Any, Any, Reply], reply: asyncio.Future[Reply]) -> bool:
        """False if the worker died or is still at the job."""
        async with _running(job) as work:
            await asyncio.wait(
                [work, reply], timeout=self._time_limit_s, return_when=asyncio.FIRST_COMPLETED
            )
            if reply.cancelled():
                await asyncio.wait([work], timeout=ABANDONED_GRACE_S)
            if not work.done():
                _settle(reply, Failure.of(self._timed_out()))
                return False
            if work.exception():
                return False
            _settle(reply, work.result())
            return True

    def _timed_out(self) -> TimedOutError:
        return TimedOutError(
            f"The work was stopped after {self._time_limit_s:g} s. Try again, ask for less, or "
            "raise OCTDR_JOB_TIMEOUT."
        )

    def _refuse_waiting(self) -> None:
        for reply in self._waiting:
            _settle(reply, Failure.of(NotReadyError("No worker can be started. See the log.")))


def _settle(reply: asyncio.Future[Reply], value: Reply) -> None:
    if not reply.done():
        reply.set_result(value)


@asynccontextmanager
async def _running(work: Coroutine[Any, Any, Any]) -> AsyncIterator[asyncio.Task[Any]]:
    """A task that ends with the block, and whose errors stay in it."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
