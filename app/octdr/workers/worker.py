"""One worker process as its parent sees it, and one job's turn at it."""

import asyncio
import contextlib
import os
import sys
from dataclasses import replace
from typing import Self, cast

from octdr.bundle import Bundle
from octdr.errors import BundleError, NotReadyError, OctdrError, TimedOutError, WorkerLostError
from octdr.workers import pipes
from octdr.workers.jobs import Job, OnDisk, Reply
from octdr.workers.pipes import Payload

Source = Payload | OnDisk

ONE_NUMERIC_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ],
    "1",
)
KEEP_SMALL_ARRAYS = {"MALLOC_MMAP_THRESHOLD_": "16000000", "MALLOC_TRIM_THRESHOLD_": "64000000"}
"""glibc would otherwise return a scan's arrays to the kernel, and fault them in for the next."""
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
"""A volume is otherwise faulted in 4 kB at a time."""
ABANDONED_GRACE_S = 1.0
"""A job that nobody waits for may run about as long as its worker would take to replace."""


class Worker:
    """Each worker has pipes of its own and shares no lock, so its death harms no other."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._jobs = cast(asyncio.StreamWriter, process.stdin)
        self._replies = cast(asyncio.StreamReader, process.stdout)

    @classmethod
    async def launch(cls) -> Self:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "octdr.workers.process"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=HUGE_PAGES | dict(os.environ) | ONE_NUMERIC_THREAD | KEEP_SMALL_ARRAYS,
            start_new_session=True,  # Ctrl-C is for the parent, which first finishes its jobs.
        )
        return cls(process)

    async def warm_up(self, bundle: Bundle, memory_bytes: int) -> int:
        """Returns the largest file that it reads, in bytes."""
        bundle = replace(bundle)  # Without any models built from it, which cannot be pickled.
        try:
            greeting = cast(int | OctdrError, await self._exchange((bundle, memory_bytes)))
        except WorkerLostError as error:
            raise NotReadyError(
                "A worker ended while starting. Check the installation and the memory limit."
            ) from error
        if isinstance(greeting, OctdrError):
            bug = greeting.origin and f"The models failed on a simulated scan: {greeting.origin}"
            raise BundleError(bug or str(greeting))
        return greeting

    async def run(self, job: Job, source: Source) -> Reply:
        if not isinstance(source, Payload):
            return cast(Reply, await self._exchange((job, source)))
        return cast(Reply, await self._exchange((job, source.size), source))

    async def exited(self) -> None:
        await self._process.wait()

    async def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        self._jobs.close()
        with contextlib.suppress(ConnectionError):
            await self._jobs.wait_closed()
        await self._replies.read()  # The process counts as ended only once its pipes have.
        await self._process.wait()

    async def _exchange(self, message: object, payload: Payload | None = None) -> object:
        blocks = (payload or Payload()).take()
        try:
            await self._send(pipes.encode(message) + next(blocks))  # The worker wakes once.
            for block in blocks:
                await self._send(block)
            return await pipes.receive(self._replies)
        except (ConnectionError, EOFError) as error:
            raise worker_lost() from error

    async def _send(self, data: bytes | memoryview) -> None:
        if self._jobs.is_closing():
            raise BrokenPipeError
        self._jobs.write(data)
        await self._jobs.drain()


def worker_lost() -> WorkerLostError:
    return WorkerLostError(
        "The worker process stopped before it finished. Try again; if this file fails every "
        "time, export it again."
    )


class Turn:
    def __init__(self, job: Job, source: Source) -> None:
        self._job, self._source = job, source
        self.reply = asyncio.Future[Reply]()
        self._deadline: asyncio.Timeout | None = None

    async def take(self, worker: Worker, time_limit_s: float) -> bool:
        """Always settles the reply. False if the worker died or is still at the job."""
        try:
            async with asyncio.timeout(time_limit_s) as self._deadline:
                self.settle(await worker.run(self._job, self._source))
            return True
        except TimeoutError:
            self.settle(_timed_out(time_limit_s))
            return False
        except WorkerLostError:
            return False
        finally:
            self._deadline = None
            self.settle(worker_lost())

    def settle(self, reply: Reply) -> None:
        """Only the first reply counts."""
        if not self.reply.done():
            self.reply.set_result(reply)

    def abandon(self) -> None:
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + ABANDONED_GRACE_S)


def _timed_out(time_limit_s: float) -> TimedOutError:
    return TimedOutError(
        f"The work was stopped after {time_limit_s:g} s. Try again, ask for less, or "
        "raise OCTDR_JOB_TIMEOUT."
    )
