"""Scans, and a client light enough not to take the server's cores."""

import asyncio
import json
from dataclasses import dataclass

from octdr.simulation import Condition
from tests.scans import simulated_png


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    body: bytes

    def json(self):
        return json.loads(self.body)


def simulated_scans(count, seed=0):
    conditions = list(Condition)
    return [simulated_png(conditions[n % len(conditions)], seed + n) for n in range(count)]


async def post_all(port, scans, clients):
    waiting = iter(scans)

    async def client():
        async with Connection(port) as connection:
            for scan in waiting:
                response = await connection.request("POST", "/diagnose", scan)
                assert response.status == 200, response.body

    await asyncio.gather(*(client() for _ in range(clients)))


class Connection:
    """One kept-alive connection to a server on loopback."""

    def __init__(self, port):
        self._port = port

    async def __aenter__(self):
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        return self

    async def __aexit__(self, *_):
        self._writer.close()
        await self._writer.wait_closed()

    async def request(self, method, path, body=b"", id=""):
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nX-Request-ID: {id}\r\n"
        self._writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        status, *lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().strip().splitlines()
        headers = dict(line.split(": ", 1) for line in lines)
        body = await self._reader.readexactly(int(headers["content-length"]))
        return Response(int(status.split()[1]), headers, body)
