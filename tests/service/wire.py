"""Requests that an HTTP library would not make: unfinished, slow or abandoned."""

import http.client
import json
from contextlib import closing, contextmanager, suppress

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.server import PATIENCE_S, wait_for

KEY = {"Authorization": "Bearer first"}


@contextmanager
def posting(server, body, length=None, headers=KEY):
    """Send `body` as all or part of `length` bytes, and hang up when the block ends."""
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, PATIENCE_S)) as connection:
        length = {"Content-Length": str(length or len(body))}
        connection.request("POST", "/diagnose", body, length | headers)
        yield connection


def answer(connection):
    with connection.getresponse() as response:
        return response.status, json.load(response)


def metric(server, name, **labels):
    families = text_string_to_metric_families(httpx.get(f"{server.url}/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def reach(server, name, value):
    wait_for(lambda: metric(server, name) == value)


@contextmanager
def posting_two(server, scan):
    """Pause the one worker, with one request in its hands and another in the queue."""
    (worker,) = server.workers()
    worker.suspend()
    try:
        with posting(server, scan) as running:
            reach(server, "octdr_workers_busy", 1)
            with posting(server, scan) as queued:
                reach(server, "octdr_queue_requests", 1)
                yield worker, running, queued
    finally:
        with suppress(psutil.NoSuchProcess):
            worker.resume()
