"""One worker process, as its parent sees it."""

import asyncio
import contextlib
import os
import sys
from pathlib import Path
from typing import Self, cast

from octdr.bundle import Bundle
from octdr.errors import BundleError
from octdr.workers import framing
from octdr.workers.errors import NotReadyError, WorkerLostError
from octdr.workers.messages import Failure, Job, Profile, Reply
from octdr.workers.payload import Payload

Source = Payload | Path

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

    async def warm_up(self, bundle: Bundle) -> Profile:
        try:
            greeting = cast(Profile | Failure, await self._exchange(bundle))
        except WorkerLostError as error:
            raise NotReadyError(
                "A worker ended while starting. Check the installation and the memory limit."
            ) from error
        if isinstance(greeting, Failure):
            bug = greeting.origin and f"The models failed on a simulated scan: {greeting.origin}"
            raise BundleError(bug or greeting.detail)
        return greeting

    async def run(self, job: Job, source: Source) -> Reply:
        if isinstance(source, Path):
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
            await self._send(framing.encode(message) + next(blocks))  # The worker wakes once.
            for block in blocks:
                await self._send(block)
            return await framing.receive(self._replies)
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
