"""Start-up, and the work that takes many scans at once."""

import asyncio
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import octdr
from benchmarks.interfaces import Case, command, command_line
from benchmarks.tables import Target, print_table
from benchmarks.timing import seconds
from benchmarks.traffic import post_all
from tests.scans import encode
from tests.server import running_server

CLIENTS = 8
TRAINING = {
    "`octdr evaluate`": "evaluate manifest.csv --out ../evaluation",
    "`octdr evaluate`, again": "evaluate manifest.csv --out ../evaluation",
    "`octdr train`, after `evaluate`": "train manifest.csv --out ../bundle",
    "`octdr score-layers`": "score-layers . --match healthy_*",
}


def start(inputs):
    path = inputs.save("start.png", encode(inputs.scan(inputs.sizes[0]).pixels))
    script = [sys.executable, "-c", "import sys, octdr; octdr.diagnose(sys.argv[1])", path]
    help_s = seconds(command, inputs.folder, "--help", repeats=5)
    file_s = seconds(command_line, Case(path), repeats=5)
    with ExitStack() as servers:
        ready_s = seconds(lambda: servers.enter_context(running_server("--workers", 2)), repeats=3)
    rows = {
        "`octdr --help`": help_s,
        "`octdr serve`, until two workers are ready": ready_s,
        "`octdr diagnose` of one file": file_s,
        "Python, from launch to one result": seconds(subprocess.check_call, script, repeats=3),
    }
    print_table("Start-up", "A simulated scan.", ["", "Seconds"], rows.items())
    return [
        Target("Start to ready, s", ready_s, "under", 5),
        Target("`octdr --help`, s", help_s, "under", 0.3),
        Target("`octdr diagnose` of one file, s", file_s, "under", 2),
    ]


def folders(inputs):
    ways = {
        "Python, in a loop": _in_python,
        "HTTP, one worker": partial(_over_http, 1),
        "HTTP, two workers": partial(_over_http, 2),
        "`octdr diagnose`, one worker": partial(_by_command, 1),
        "`octdr diagnose`, two workers": partial(_by_command, 2),
    }
    rows = (
        [name, *(size.cohort / way(inputs.cohort(size)[0]) for size in inputs.sizes)]
        for name, way in ways.items()
    )
    caption = f"Simulated scans a second. HTTP has {CLIENTS} clients; a command includes start-up."
    print_table("Folders", caption, _header(inputs), rows)


def training(inputs):
    def rows():
        cohorts, times = zip(*map(inputs.cohort, inputs.sizes), strict=True)
        yield ["`octdr simulate`", *times]
        for name, line in TRAINING.items():
            yield [name, *(seconds(command, folder, *line.split()) for folder in cohorts)]

    caption = "Seconds, on simulated scans. `score-layers` takes the healthy ones."
    print_table("Training and evaluation", caption, _header(inputs), rows())


def _header(inputs):
    return ["", *(f"{size.cohort} scans" for size in inputs.sizes)]


def _in_python(folder):
    paths = list(folder.glob("*.png"))
    octdr.diagnose(paths[0])
    return seconds(lambda: [octdr.diagnose(path) for path in paths])


def _over_http(workers, folder):
    scans = [path.read_bytes() for path in folder.glob("*.png")]
    with running_server("--workers", workers) as server:
        return seconds(asyncio.run, post_all(server.port, scans, CLIENTS))


def _by_command(workers, folder):
    return seconds(command, folder, "diagnose", ".", "--workers", workers)
