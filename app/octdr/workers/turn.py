"""One job's turn at a worker, and the ways in which it can end."""

import asyncio

from octdr.workers.errors import TimedOutError, WorkerLostError
from octdr.workers.messages import Failure, Job, Reply
from octdr.workers.worker import Source, Worker, worker_lost

ABANDONED_GRACE_S = 1.0
"""A job that nobody waits for may run about as long as its worker would take to replace."""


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
            self.settle(Failure.of(_timed_out(time_limit_s)))
            return False
        except WorkerLostError:
            return False
        finally:
            self._deadline = None
            self.settle(Failure.of(worker_lost()))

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
