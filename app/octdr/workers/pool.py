"""Keeps a number of warm workers, and gives each the job that has waited longest."""

import asyncio
import logging
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from octdr.bundle import Bundle
from octdr.errors import NotReadyError, SettingsError
from octdr.workers.jobs import Job, Reply
from octdr.workers.worker import Source, Turn, Worker

logger = logging.getLogger(__name__)

START_LIMIT_S = 120.0
RESTART_PAUSE_S = 0.5
STARTS_BEFORE_REFUSING = 3


class PoolSettings(BaseSettings):
    """From the command line, then from `OCTDR_*` variables, then from these defaults."""

    model_config = SettingsConfigDict(
        env_prefix="OCTDR_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    models: Path | None = None
    workers: PositiveInt | None = None
    job_timeout: float = Field(60, gt=0)
    worker_bytes: PositiveInt = 1280 * 2**20

    @classmethod
    def load(cls, **options: Any) -> Self:
        """An option that is None was not given."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            faults = (f"OCTDR_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
            raise SettingsError(" ".join(faults)) from None


def available_cpus() -> int:
    """The CPUs that this process may use, within its affinity and its container's limit.

    Asked in another process, because importing joblib would load NumPy into the server.
    """
    code = "import joblib; print(joblib.cpu_count())"
    return int(subprocess.check_output([sys.executable, "-P", "-c", code]))


class Pool:
    """Entering returns once every worker is warm, or raises the reason why one cannot be.

    Workers get the bundle from memory, so a replacement has the same models whatever is on disk.
    """

    max_upload_bytes: int
    """As the workers report it: importing it from the reader would load the decoders."""

    def __init__(self, size: int, bundle: Bundle, settings: PoolSettings) -> None:
        self.size, self.bundle, self._settings = size, bundle, settings
        self.warm = self.busy = 0
        self.on_worker_lost: Callable[[], None] = lambda: None
        self._waiting: deque[Turn] = deque()
        self._arrivals = asyncio.Semaphore(0)
        self._keepers: list[asyncio.Task[None]] = []
        self._dying: set[asyncio.Task[None]] = set()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    async def __aenter__(self) -> Self:
        starts = [asyncio.Future[int]() for _ in range(self.size)]
        self._keepers = [asyncio.create_task(self._keep_worker(start)) for start in starts]
        try:
            self.max_upload_bytes, *_ = await asyncio.gather(*starts)
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await cancel_all(self._keepers)
        await asyncio.gather(*self._dying)

    async def run(self, job: Job, source: Source) -> Reply:
        """Cancelling this withdraws the job."""
        turn = Turn(job, source)
        self._waiting.append(turn)
        self._arrivals.release()
        try:
            return await turn.reply
        except asyncio.CancelledError:
            if turn in self._waiting:
                self._waiting.remove(turn)
            turn.abandon()
            raise

    async def _keep_worker(self, first_start: asyncio.Future[int]) -> None:
        failed_starts = 0
        while True:
            try:
                await self._employ_worker(first_start)
                failed_starts = 0
                self.on_worker_lost()
                logger.warning("A worker was lost or stopped, and is being replaced.")
            except Exception as error:
                if not first_start.done():
                    return first_start.set_exception(error)
                logger.error("A worker could not be replaced: %s", error)
                failed_starts += 1
                if not self.warm and failed_starts >= STARTS_BEFORE_REFUSING:
                    self._refuse_waiting()
                await asyncio.sleep(RESTART_PAUSE_S)

    async def _employ_worker(self, first_start: asyncio.Future[int]) -> None:
        """Start a worker, and return when it is of no more use."""
        worker = await Worker.launch()
        try:
            async with asyncio.timeout(START_LIMIT_S):
                limit = await worker.warm_up(self.bundle, self._settings.worker_bytes)
            if not first_start.done():
                first_start.set_result(limit)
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
        tasks = [
            asyncio.create_task(self._take_turns(worker)),
            asyncio.create_task(worker.exited()),
        ]
        self.warm += 1
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.warm -= 1
            await cancel_all(tasks)

    async def _take_turns(self, worker: Worker) -> None:
        usable = True
        while usable:
            await self._arrivals.acquire()
            if self._waiting:  # Or else it was withdrawn.
                self.busy += 1
                try:
                    usable = await self._waiting.popleft().take(worker, self._settings.job_timeout)
                finally:
                    self.busy -= 1

    def _refuse_waiting(self) -> None:
        refusal = NotReadyError("No worker can be started. See the log.")
        while self._waiting:
            self._waiting.popleft().settle(refusal)


async def cancel_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Returns once they have ended. Their errors stay in them."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
