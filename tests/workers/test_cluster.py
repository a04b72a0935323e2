"""Against a real scheduler and two workers, each a process of its own, on loopback."""

import csv
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from distributed import Client

from tests.scans import simulated_png
from tests.server import OCTDR, PATIENCE_S, environment, free_port, has_ended, wait_for

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
FILES = 120


@contextmanager
def started(*command, **options):
    with subprocess.Popen(command, env=environment(), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def cluster(folder):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    with ExitStack() as stack:
        stack.enter_context(started(DASK, "scheduler", "--port", str(port), *LOOPBACK))
        workers = [stack.enter_context(started(DASK, *worker, *LOOPBACK)) for _ in range(2)]
        with Client(address, timeout=PATIENCE_S) as client:
            client.wait_for_workers(2, PATIENCE_S)
        yield address, workers


def test_a_run_survives_the_loss_of_a_dask_worker(tmp_path, pipeline):
    scans, results = [simulated_png(seed=seed) for seed in range(3)], tmp_path / "results.csv"
    (tmp_path / "archive").mkdir()
    for number in range(FILES):
        (tmp_path / f"archive/{number:03}.png").write_bytes(scans[number % len(scans)])
    (tmp_path / "archive/bad.png").write_text("bad")

    with cluster(tmp_path) as (address, workers):
        command = [OCTDR, "diagnose", "archive", "--results", results, "--scheduler", address]
        with started(*command, cwd=tmp_path) as run:
            wait_for(lambda: results.exists() and results.read_text().count("\n") > 3)
            (child,) = psutil.Process(workers[0].pid).children()
            workers[0].kill()
            assert results.read_text().count("\n") < FILES
            assert run.wait(PATIENCE_S) == 1
        assert has_ended(child)
        assert psutil.Process(workers[1].pid).children() == []

    *rows, bad = csv.DictReader(results.read_text().splitlines())
    expected = [pipeline.diagnose(scan).layers[0].thickness_px for scan in scans]
    assert [row["path"] for row in rows] == [f"archive/{n:03}.png" for n in range(FILES)]
    assert [float(row["NFL_thickness_px"]) for row in rows] == expected * (FILES // len(scans))
    assert bad["code"] == "unreadable_file"
