import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from joblib._store_backends import FileSystemStoreBackend

from octdr.errors import OutputError
from octdr.training.running import Runner
from tests.server import has_ended, wait_for

BUSY = """
import pathlib, sys, time
from octdr.training.running import Runner

def work(mark):
    pathlib.Path(mark).touch()
    time.sleep(600)

Runner(workers=2).map("Working", work, [(f"{sys.argv[1]}/{n}",) for n in range(2)])
"""


def test_no_worker_outlives_a_killed_run(tmp_path):
    with subprocess.Popen([sys.executable, "-c", BUSY, tmp_path]) as run:
        try:
            wait_for(lambda: len(list(tmp_path.iterdir())) == 2)
            children = psutil.Process(run.pid).children()
        finally:
            run.kill()
    assert len(children) >= 2
    assert wait_for(lambda: all(map(has_ended, children)))


def test_a_full_disk_under_the_cache_says_what_to_do(tmp_path, monkeypatch):
    def open_on_full_disk(_, path, mode):
        return Path("/dev/full" if "w" in mode else path).open(mode)

    monkeypatch.setattr(FileSystemStoreBackend, "_open_item", open_on_full_disk)
    with pytest.raises(OutputError, match=r"disk is full.*--cache"):
        Runner(tmp_path, workers=1).map("Working", square, [(2,)])


def square(number):
    return number**2
