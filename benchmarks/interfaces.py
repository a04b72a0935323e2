"""The three ways to use octdr. Each raises if it gets an error in place of an answer."""

import asyncio
import http.client
import json
import subprocess
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import urlencode

import octdr
from octdr.bundle import Bundle
from octdr.pipeline import Pipeline
from octdr.reporting import write_report
from octdr.workers.jobs import Job
from tests.server import OCTDR, environment, running_server


@dataclass(frozen=True)
class Case:
    """A file, and the API's parameters to send with it."""

    path: Path
    parameters: dict[str, str] = field(default_factory=dict)

    @property
    def segments(self):
        return "segmenter" in self.parameters


class Python:
    @cached_property
    def pipeline(self):
        return Pipeline(Bundle.load())

    def __call__(self, case):
        data = case.path.read_bytes()
        if case.segments:
            given = Job.parse(case.parameters, "segment")
            return self.pipeline.segment(data, given, given.segmenter)
        given = Job.parse(case.parameters)
        if "format" in case.parameters:
            return write_report(self.pipeline.examine(data, given), given.format)
        return octdr.diagnose(data, include=given.include)


class Http:
    """One kept-alive connection."""

    def __init__(self, server, connection):
        self.server, self._connection = server, connection

    def __call__(self, case):
        route = "/segment" if case.segments else "/diagnose"
        return self.post(case.path.read_bytes(), f"{route}?{urlencode(case.parameters)}")

    def post(self, data, url="/diagnose"):
        self._connection.request("POST", url, data)
        response = self._connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        return body


@contextmanager
def one_worker(program=OCTDR):
    with (
        running_server("--workers", 1, program=program) as server,
        closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection,
    ):
        yield Http(server, connection)


def command_line(case):
    options = [f"--{name}={value}" for name, value in case.parameters.items()]
    output = "--out=reports" if "format" in case.parameters else "--json"
    return command(case.path.parent, "diagnose", case.path, output, *options)


def command(folder, *arguments):
    variables = environment({"OCTDR_CACHE": f"{folder}/.cache"})
    run = subprocess.run(
        [OCTDR, *map(str, arguments)], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    body: bytes

    def json(self):
        return json.loads(self.body)


async def post_all(port, scans, clients):
    waiting = iter(scans)

    async def client():
        async with Connection(port) as connection:
            for scan in waiting:
                response = await connection.request("POST", "/diagnose", scan)
                assert response.status == 200, response.body

    await asyncio.gather(*(client() for _ in range(clients)))


class Connection:
    """A kept-alive connection on loopback, light enough not to take the server's cores."""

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
