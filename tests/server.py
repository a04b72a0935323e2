"""A real `octdr serve`, on a free loopback port."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

OCTDR = str(Path(sys.executable).with_name("octdr"))
PATIENCE_S = 60


@dataclass(frozen=True)
class Server:
    url: str
    port: int
    process: subprocess.Popen
    log: Path

    def workers(self):
        return psutil.Process(self.process.pid).children()

    def log_lines(self):
        """Fails if the server printed anything but JSON."""
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def logged(self, id):
        return wait_for(lambda: [line for line in self.log_lines() if line.get("id") == id])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition):
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def environment(overrides=None):
    """This process's variables, less any settings that would change what a test sees."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OCTDR_")}
    return inherited | (overrides or {})


@contextmanager
def running_server(*cli_args, env=None, program=OCTDR):
    """Yields once the server is ready. It has one worker unless the arguments say otherwise."""
    port = free_port()
    command = [program, "serve", "--port", str(port), *map(str, cli_args)]
    variables = environment({"OCTDR_WORKERS": "1"} | (env or {}))
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, env=variables, stdout=log, stderr=log) as process,
    ):
        scheme = "https" if "--tls-cert" in cli_args else "http"
        server = Server(f"{scheme}://127.0.0.1:{port}", port, process, Path(log.name))
        try:
            wait_for(lambda: _is_listening(server))
            yield server
        finally:
            process.kill()


def _is_listening(server):
    assert server.process.poll() is None, server.log.read_text()
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) == 0
