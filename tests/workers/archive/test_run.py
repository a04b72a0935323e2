import asyncio
from pathlib import Path

from octdr.workers.archive.listing import Item
from octdr.workers.archive.run import FILES_IN_FLIGHT, in_order
from octdr.workers.jobs import Answer, Diagnose
from octdr.workers.worker import worker_lost


class Flaky:
    """Loses its worker on each file's first try, and on every try of the file named 0."""

    def __init__(self):
        self.seen = set()

    async def run(self, job, source):
        for _ in range(int(source.name) % 5):
            await asyncio.sleep(0)
        lost = source not in self.seen or source.name == "0"
        self.seen.add(source)
        return worker_lost() if lost else Answer(source.name.encode(), b"")


def test_answers_keep_their_order_and_a_lost_job_is_tried_once_more():
    async def collect():
        replies = []
        async for _, reply in in_order(runner.run, Diagnose(), items):
            replies.append(reply)
            assert len(runner.seen) <= len(replies) + FILES_IN_FLIGHT
        return replies

    runner, items = Flaky(), [Item(Path(str(n)), Path(str(n)), False) for n in range(600)]
    first, *rest = asyncio.run(collect())
    assert first.code == "worker_lost"
    assert [int(reply.json) for reply in rest] == list(range(1, 600))
