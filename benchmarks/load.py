"""A soak at ten times capacity, with bad files and killed workers: python -m benchmarks.load

The pool holds its workers' jobs and a queue. Ten times that many clients keep it overloaded, and
each sends a refused request again until it is answered. Exits with 1 if any answer is wrong.
"""

import argparse
import asyncio
import contextlib
import random
import statistics
import time
from collections import Counter

import psutil

import octdr
from benchmarks.inputs import simulated_scans
from benchmarks.interfaces import Connection
from octdr.errors import InputError
from tests.server import running_server

WORKERS, QUEUE = 2, 8
CLIENTS = 10 * (WORKERS + QUEUE)
KILL_EVERY = 500
MAX_TRIES = 1000
RETRY_S = 0.5
"""The longest pause before a retry. Shorter than Retry-After, to keep the queue full."""
MIB = 2**20


def expectation(data):
    """What the library answers in this process: a result without its id, or an error's code."""
    try:
        return octdr.diagnose(data).model_dump(mode="json", exclude={"id"})
    except InputError as error:
        return error.code


class Soak:
    def __init__(self, server, requests):
        scans, self._random = simulated_scans(28), random.Random(0)
        bad = [scans[0][:3000], scans[1][:-20_000], b"%PDF-1.7", self._random.randbytes(50_000)]
        self._files = [(data, expectation(data)) for data in [*scans, *bad]]
        self._server, self._requests, self._numbers = server, requests, iter(range(requests))
        self.answers, self.wrong, self.answered, self.kills = Counter(), [], 0, 0
        self.memory_mib, self.probe_ms = [], []

    async def run(self):
        watcher = asyncio.create_task(self._watch())
        await asyncio.gather(*(self._client() for _ in range(CLIENTS)), watcher)

    async def _client(self):
        async with Connection(self._server.port) as connection:
            for number in self._numbers:
                await self._ask(connection, str(number), *self._random.choice(self._files))
                self.answered += 1

    async def _ask(self, connection, id, data, expected):
        for _ in range(MAX_TRIES):
            response = await connection.request("POST", "/diagnose", data, id)
            body = response.json()
            self.answers[f"{response.status} {body.get('code', 'result')}"] += 1
            if response.status != 503 or "retry-after" not in response.headers:
                break
            await asyncio.sleep(self._random.uniform(0, RETRY_S))
        if isinstance(expected, str):
            right = 400 <= response.status < 500 and body["code"] == expected
        else:
            right = response.status == 200 and body == {"id": id, **expected}
        if not right:
            self.wrong.append(id)

    async def _watch(self):
        async with Connection(self._server.port) as connection:
            while self.answered < self._requests:
                started = time.perf_counter()
                assert (await connection.request("GET", "/health/live")).status == 200
                self.probe_ms.append(1000 * (time.perf_counter() - started))
                with contextlib.suppress(psutil.NoSuchProcess, ValueError):
                    self._inspect(self._server.workers())
                await asyncio.sleep(0.1)

    def _inspect(self, workers):
        """The newest worker is the one killed, so that the other lives long enough to leak."""
        server = psutil.Process(self._server.process.pid)
        oldest, newest = sorted(workers, key=psutil.Process.create_time)
        self.memory_mib.append([process.memory_info().rss / MIB for process in (server, oldest)])
        if self.answered >= KILL_EVERY * (self.kills + 1):
            newest.kill()
            self.kills += 1


def report(soak):
    print(f"{soak.answered} requests from {CLIENTS} clients; {soak.kills} workers killed")
    for answer, count in sorted(soak.answers.items()):
        print(f"  {answer}: {count}")
    print(f"wrong answers: {len(soak.wrong)}")
    median, slowest = statistics.median(soak.probe_ms), max(soak.probe_ms)
    print(f"/health/live: median {median:.1f} ms, slowest {slowest:.1f} ms")
    for name, sizes in zip(["server", "worker"], zip(*soak.memory_mib, strict=True), strict=True):
        fifths = [sizes[len(sizes) * n // 5 : len(sizes) * (n + 1) // 5] for n in range(5)]
        print(f"{name} MiB, by fifth of the run:", *(f"{max(fifth):.0f}" for fifth in fifths))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=10_000)
    requests = parser.parse_args().requests
    with running_server("--workers", WORKERS, env={"OCTDR_QUEUE_REQUESTS": str(QUEUE)}) as server:
        soak = Soak(server, requests)
        asyncio.run(soak.run())
    report(soak)
    raise SystemExit(bool(soak.wrong))


if __name__ == "__main__":
    main()
