"""Keeps a number of warm worker processes, and gives each the job that has waited longest."""

import asyncio
import logging
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable, Collection, Coroutine
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from octdr import errors
from octdr.bundle import Bundle
from octdr.workers.jobs import LENGTH_BYTES, Job, OnDisk, Payload, Reply

logger = logging.getLogger(__name__)
T = TypeVar("T")

START_LIMIT_S = 120.0
RESTART_PAUSE_S = 0.5
STARTS_BEFORE_REFUSING = 3
ABANDONED_GRACE_S = 1.0
"""A job that nobody waits for may run about as long as its worker would take to replace."""

PROGRAM = "import gc; gc.disable(); from octdr.workers.process import main; main()"
"""The collector would only slow the imports, which leave it nothing to collect."""
DEFAULT_VARIABLES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""A volume is otherwise faulted in 4 kB at a time."""
FIXED_VARIABLES = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # glibc would otherwise return a scan's arrays to the kernel, and fault them in for the next.
    "MALLOC_MMAP_THRESHOLD_": "16000000",
    "MALLOC_TRIM_THRESHOLD_": "64000000",
}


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
            raise errors.SettingsError(" ".join(faults)) from None


def available_cpus() -> int:
    """The CPUs that this process may use, within its affinity and its container's limit.

    Asked in another process, because importing joblib would load NumPy into the server.
    """
    code = "import joblib; print(joblib.cpu_count())"
    return int(subprocess.check_output([sys.executable, "-P", "-c", code]))


@dataclass(frozen=True)
class Worker:
    """A process, with a socket of its own as its standard input. Its death harms no other."""

    process: asyncio.subprocess.Process
    replies: asyncio.StreamReader
    jobs: asyncio.StreamWriter

    @classmethod
    async def launch(cls) -> Self:
        ours, theirs = socket.socketpair()
        with theirs, ExitStack() as on_failure:
            replies, jobs = await asyncio.open_unix_connection(sock=ours)
            on_failure.callback(jobs.close)
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", PROGRAM),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=DEFAULT_VARIABLES | dict(os.environ) | FIXED_VARIABLES,
                start_new_session=True,  # Ctrl-C is for the parent, which first finishes its jobs.
            )
            on_failure.pop_all()
        return cls(process, replies, jobs)

    @property
    def alive(self) -> bool:
        return not (self.jobs.is_closing() or self.replies.at_eof())

    async def ask(self, question: object, source: Payload | OnDisk | None = None) -> Any:
        """An upload is sent as its length and then its bytes. Raises `WorkerLostError`."""
        payload = source if isinstance(source, Payload) else Payload()
        message = question, payload.size if payload is source else source
        with suppress(ConnectionError, EOFError):
            for block in payload.take(prefix=pickle.dumps(message)):
                if not self.alive:
                    raise EOFError
                self.jobs.write(block)
                await self.jobs.drain()
            length = int.from_bytes(await self.replies.readexactly(LENGTH_BYTES))
            return pickle.loads(await self.replies.readexactly(length))
        raise errors.WorkerLostError

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()
        self.jobs.transport.abort()


class Pool:
    """Entering returns once every worker is warm, or raises the reason why one cannot be.

    Workers get the bundle from memory, so a replacement has the same models whatever is on disk.
    """

    max_upload_bytes: int
    """As the workers report it: importing it from the reader would load the decoders."""

    def __init__(self, size: int, bundle: Bundle, settings: PoolSettings) -> None:
        self.size, self.bundle, self._settings = size, bundle, settings
        self.warm = self.busy = self.waiting = 0
        self.on_worker_lost: Callable[[], None] = lambda: None
        self._idle = asyncio.Queue[Worker | None]()  # None says that a worker cannot be started.
        self._line = asyncio.Lock()  # Unlike a queue, a lock lets no newcomer go first.
        self._keepers: list[asyncio.Task[None]] = []
        self._unfinished: set[asyncio.Task[Any]] = set()

    async def __aenter__(self) -> Self:
        starts = [asyncio.Future[None]() for _ in range(self.size)]
        self._keepers = [asyncio.create_task(self._keep_worker(start)) for start in starts]
        try:
            await asyncio.gather(*starts)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel_all(self._keepers)
        await asyncio.gather(*self._unfinished, return_exceptions=True)

    async def run(self, job: Job, source: Payload | OnDisk) -> Reply:
        """Cancelling this withdraws the job."""
        self.waiting += 1
        try:
            async with self._line:
                while not ((worker := await self._idle.get()) and worker.alive):
                    if not (worker or self.warm):
                        return errors.NotReadyError("No worker can be started. See the log.")
        finally:
            self.waiting -= 1
        work = self._detach(self._work(worker, job, source))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            asyncio.get_running_loop().call_later(ABANDONED_GRACE_S, work.cancel)
            raise

    async def _work(self, worker: Worker, job: Job, source: Payload | OnDisk) -> Reply:
        """A worker that has not replied when this ends is killed, and its keeper replaces it."""
        self.busy += 1
        limit_s, replied = self._settings.job_timeout, False
        try:
            async with asyncio.timeout(limit_s):
                reply: Reply = await worker.ask(job, source)
            replied = True
            return reply
        except TimeoutError:
            return errors.TimedOutError(
                f"The work was stopped after {limit_s:g} s. Try again, ask for less, or "
                "raise OCTDR_JOB_TIMEOUT."
            )
        except errors.WorkerLostError:
            return errors.WorkerLostError()  # A new one: the traceback holds the upload.
        finally:
            self.busy -= 1
            if replied:
                self._idle.put_nowait(worker)
            else:
                worker.kill()

    async def _keep_worker(self, first_start: asyncio.Future[None]) -> None:
        failed_starts = 0
        while True:
            try:
                await self._run_worker(first_start)
                failed_starts = 0
                self.on_worker_lost()
                logger.warning("A worker was lost or stopped, and is being replaced.")
            except Exception as error:
                if not first_start.done():
                    return first_start.set_exception(error)
                logger.error("A worker could not be replaced: %s", error)
                failed_starts += 1
                if not self.warm and failed_starts >= STARTS_BEFORE_REFUSING:
                    for _ in range(self.waiting):
                        self._idle.put_nowait(None)
                await asyncio.sleep(RESTART_PAUSE_S)

    async def _run_worker(self, first_start: asyncio.Future[None]) -> None:
        """Start a worker, offer it for jobs, and return when it has ended."""
        worker = await Worker.launch()
        ended = self._detach(worker.process.wait())
        try:
            self.max_upload_bytes = await self._warm_up(worker)
            if not first_start.done():
                first_start.set_result(None)
            self._idle.put_nowait(worker)
            self.warm += 1
            await asyncio.shield(ended)
            self.warm -= 1
        finally:
            worker.kill()

    async def _warm_up(self, worker: Worker) -> int:
        bundle = replace(self.bundle)  # Without any models built from it, which cannot be pickled.
        try:
            async with asyncio.timeout(START_LIMIT_S):
                reply = await worker.ask((bundle, self._settings.worker_bytes))
        except errors.WorkerLostError as error:
            raise errors.NotReadyError(
                "A worker ended while starting. Check the installation and the memory limit."
            ) from error
        if isinstance(reply, errors.OctdrError):
            bug = reply.origin and f"The models failed on a simulated scan: {reply.origin}"
            raise errors.BundleError(bug or str(reply))
        return int(reply)

    def _detach(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A task that outlives its caller. Closing the pool waits for it."""
        task = asyncio.create_task(coroutine)
        self._unfinished.add(task)
        task.add_done_callback(self._unfinished.discard)
        return task


async def cancel_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Returns once they have ended. Their errors stay in them."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
