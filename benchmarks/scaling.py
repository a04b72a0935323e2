"""The throughput of two workers against one: python -m benchmarks.scaling"""

import argparse
import asyncio
import statistics
import time

from benchmarks.traffic import Connection, simulated_scans
from tests.server import running_server

CLIENTS = 8


async def throughput(port, scans, requests):
    numbers = iter(range(requests))

    async def client():
        async with Connection(port) as connection:
            for number in numbers:
                response = await connection.request("POST", "/diagnose", scans[number % len(scans)])
                assert response.status == 200, response.body

    started = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return requests / (time.perf_counter() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=300, help="for each server, each round")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    scans, ratios = simulated_scans(14), []
    with running_server("--workers", 1) as one, running_server("--workers", 2) as two:
        for server in one, two:
            asyncio.run(throughput(server.port, scans, 2 * len(scans)))
        for _ in range(arguments.rounds):  # In turn, so that a busy spell slows both.
            single = asyncio.run(throughput(one.port, scans, arguments.requests))
            double = asyncio.run(throughput(two.port, scans, arguments.requests))
            ratios.append(double / single)
            print(f"one worker {single:.1f} scans/s, two {double:.1f}: {ratios[-1]:.2f} times")
    print(f"median: {statistics.median(ratios):.2f} times (target: 1.7)")


if __name__ == "__main__":
    main()
