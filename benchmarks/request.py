"""Each stage of a diagnosis, and the whole request against one ResNet-50 forward pass."""

from dataclasses import replace

import numpy as np

from benchmarks.interfaces import one_worker
from benchmarks.resnet import resnet50
from benchmarks.tables import Target, print_table
from benchmarks.timing import Stopwatch, peak_megabytes, seconds
from octdr.bundle import Bundle
from octdr.pipeline import Pipeline
from octdr.pipeline.analysis import Analyser
from octdr.reading import open_recording
from tests.dicoms import to_bytes
from tests.volumes import volume_dataset

SCANS_A_PASS = 10
"""ResNet-50 runs between requests, so that a busy spell slows both."""
REQUEST, RESNET = "Whole `POST /diagnose`", "One ResNet-50 forward pass"
FRAME = "A frame of a simulated volume, with its maps"


def against_resnet(inputs):
    scans, timed = inputs.requests(), Stopwatch()
    _time_stages(scans, timed)
    server_mb, worker_mb = _time_requests(scans, timed)
    _time_frames(inputs, timed)
    ms = {name: 1000 * np.percentile(times, [50, 99]) for name, times in timed.seconds.items()}
    kind = "real" if inputs.manifest else "simulated"
    print_table(
        "A request",
        f"{len(scans)} {kind} B-scans, on one worker.",
        ["Stage", "Median, ms", "99th percentile"],
        ([name, *figures] for name, figures in ms.items()),
    )
    median, slow = ms[REQUEST]
    return [
        Target(f"Times faster than ResNet-50, {kind} scans", ms[RESNET][0] / median, "at least", 5),
        Target("The same, for a frame of a volume", ms[RESNET][0] / ms[FRAME][0], "at least", 5),
        Target("99th percentile over median", slow / median, "under", 2),
        Target("The server's peak memory, MB", server_mb, "at most", 350),
        Target("A worker's peak memory, MB", worker_mb, "at most", 350),
    ]


def _time_stages(scans, timed):
    bundle = Bundle.load()
    segmenter, pipeline = bundle.network_segmenter, Pipeline(bundle)
    analyser = Analyser(bundle)
    pipeline.diagnose(scans[0])
    for data in scans:
        scan = timed("Read", lambda data: open_recording(data).scan(0), data)
        timed("Locate and trace", segmenter.segment, scan.pixels)
        timed("Locate alone", segmenter.locate, scan.pixels)
        analysis = timed("Locate, trace, assess and find lesions", analyser.analyse, scan)
        if analysis.gradable:
            features = timed("Markers and image network", analyser.measure, analysis).features
            timed("Classify", bundle.classifier.judge, features, {})
        timed("Whole, from Python", pipeline.diagnose, data)


def _time_requests(scans, timed):
    yardstick = resnet50()
    yardstick()
    with one_worker() as http:
        http.post(scans[0])
        for index, data in enumerate(scans):
            if index % SCANS_A_PASS == 0:
                timed(RESNET, yardstick)
            timed(REQUEST, http.post, data)
        return peak_megabytes(http.server)


def _time_frames(inputs, timed):
    volume = replace(inputs.volume(inputs.sizes[0]), frames=49)
    data = to_bytes(volume_dataset(volume))
    with one_worker() as http:
        for _ in range(5):
            whole = seconds(http.post, data, "/diagnose?include=thickness_map")
            timed.seconds[FRAME].append(whole / volume.frames)
