"""Each encoding, output and command, through Python, HTTP and the command line."""

import asyncio
import io
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

import numpy as np
from pydicom import dcmread, uid

import octdr
from benchmarks.interfaces import Case, Python, command, command_line, one_worker, post_all
from benchmarks.timing import Target, peak_megabytes, print_table, seconds, span, warm_seconds
from octdr.options import Include, ReportFormat, SegmenterName
from octdr.signatures import Format, identify
from tests.dicoms import opt_dicom, to_bytes
from tests.reading.forms import FORMS, MissingToolError, tiff_stack
from tests.reading.screenshots import in_a_window, with_overlay
from tests.scans import encode
from tests.server import running_server
from tests.volumes import frames_of, volume_dataset

CLIENTS = 8
TRAINING = {
    "`octdr evaluate`": "evaluate manifest.csv --out ../evaluation",
    "`octdr evaluate`, again": "evaluate manifest.csv --out ../evaluation",
    "`octdr train`, after `evaluate`": "train manifest.csv --out ../bundle",
    "`octdr score-layers`": "score-layers . --match healthy_*",
}
COLUMNS = ("Python, ms", "HTTP, ms", "Command, s")
OF_VOLUMES = (Include.THICKNESS_MAP, Include.FRAMES)
OUTPUTS = {
    **{f"`format={name}`": {"format": name} for name in ReportFormat},
    **{f"`include={name}`": {"include": name} for name in Include if name not in OF_VOLUMES},
    **{f"`/segment`, {name}": {"segmenter": name} for name in SegmenterName},
}
WITH_MAP = {"include": Include.THICKNESS_MAP}


def encodings(inputs):
    caption = (
        f"{_scan_sizes(inputs)} A range covers an encoding's bit depths, colours and writers. The "
        "command is given the slowest of them, and its time includes start-up."
    )
    _compare("Encodings", caption, inputs, _encoded)


def outputs(inputs):
    _compare("Outputs", f"{_scan_sizes(inputs)} Each time includes the diagnosis.", inputs, _asked)


def volumes(inputs):
    shapes = (f"{s.cube_frames} frames of {_pixels(s.cube_scanner)}" for s in inputs.sizes)
    server_mb, worker_mb = _compare(
        "Volumes", f"Simulated: {' and '.join(shapes)} pixels.", inputs, _stacked
    )
    file_mb = max(path.stat().st_size for path in inputs.folder.glob("*.volume")) / 1e6
    print(
        f"\nThe largest file is {file_mb:.0f} MB. The server peaked at {server_mb:.0f} MB, and its "
        f"worker at {worker_mb:.0f} MB."
    )


def _encoded(inputs, size):
    scan = inputs.scan(size)
    for name, save in FORMS.items():
        try:
            data = save(scan.pixels)
        except MissingToolError as error:
            print(f"Left out {name}: {error}", file=sys.stderr)
        else:
            yield _family(data), Case(inputs.save(f"{size.name} {name}", data))
    for name, pixels in {
        "PNG with overlays": with_overlay(scan.pixels, scan.boundaries[[0, -1]]),
        "PNG of a whole screen": in_a_window(scan.pixels)[0],
    }.items():
        yield name, Case(inputs.save(f"{size.name} {name}", encode(pixels)))


def _family(data):
    if (format := identify(data)) is not Format.DICOM:
        return format
    syntax = dcmread(io.BytesIO(data), force=True).file_meta.get("TransferSyntaxUID")
    return f"DICOM, {syntax.keyword if syntax and syntax.is_compressed else 'uncompressed'}"


def _asked(inputs, size):
    path = inputs.save(f"{size.name}.dcm", opt_dicom(inputs.scan(size).pixels))
    return ((name, Case(path, parameters)) for name, parameters in OUTPUTS.items())


def _stacked(inputs, size):
    def save(name, data):
        return inputs.save(f"{size.name} {name}.volume", data)

    volume = inputs.volume(size)
    frames, dataset = frames_of(volume), volume_dataset(volume)
    plain = save("plain", to_bytes(dataset))
    dataset.compress(uid.JPEGLSLossless)
    compressed = save("compressed", to_bytes(dataset))
    dense = save("dense", to_bytes(volume_dataset(volume, np.repeat(frames, 10, axis=0))))
    for name, path in {
        "DICOM": plain,
        "JPEG-LS DICOM": compressed,
        "DICOM of ten times the frames": dense,
    }.items():
        yield name, Case(path)
        yield f"{name}, with thickness maps", Case(path, WITH_MAP)
    yield "DICOM, with a picture of each frame", Case(plain, {"include": Include.FRAMES})
    yield "TIFF stack", Case(save("stack", tiff_stack(frames)))


def _compare(title, caption, inputs, cases_of):
    """A row for each name that `cases_of(inputs, size)` gives. Returns the peaks of memory."""
    cases = defaultdict(partial(defaultdict, list))
    for size in inputs.sizes:
        for name, case in cases_of(inputs, size):
            cases[name][size].append(case)
    python = Python()
    with one_worker() as http:
        rows = (
            [name, *(cell for size in inputs.sizes for cell in _cells(by_size[size], python, http))]
            for name, by_size in sorted(cases.items())
        )
        header = [f"{size.name.title()}: {name}" for size in inputs.sizes for name in COLUMNS]
        print_table(title, caption, ["", *header], rows)
        return peak_megabytes(http.server)


def _cells(cases, python, http):
    """A command's time is mostly start-up, so only the slowest case is run as one."""
    python_ms, http_ms = ([1000 * warm_seconds(way, c) for c in cases] for way in (python, http))
    slowest = cases[np.argmax(python_ms)]
    return (
        span(python_ms),
        span(http_ms),
        "-" if slowest.segments else seconds(command_line, slowest),
    )


def _scan_sizes(inputs):
    return f"Simulated: {' and '.join(_pixels(size.scanner) for size in inputs.sizes)} pixels."


def _pixels(scanner):
    return f"{scanner.width} x {scanner.height}"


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
