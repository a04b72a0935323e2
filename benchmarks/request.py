"""Times each stage of a diagnosis, and the whole request against one ResNet-50 forward pass.

    python -m benchmarks.request [MANIFEST]

With a manifest, real scans are drawn from it at random; without one, they are simulated.
"""

import argparse
import http.client
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.resnet import resnet50
from benchmarks.traffic import simulated_scans
from octdr.bundle import Bundle
from octdr.markers import measure
from octdr.pipeline import Pipeline
from octdr.reading import open_recording
from octdr.segmentation.quality import assess
from octdr.training.manifest import read_manifest
from tests.server import running_server

SCANS = 300
SCANS_A_PASS = 10
"""ResNet-50 runs between requests, so that a busy spell slows both."""


class Stopwatch:
    def __init__(self):
        self.ms = defaultdict(list)

    def __call__(self, name, function, *arguments):
        started = time.perf_counter()
        result = function(*arguments)
        self.ms[name].append(1000 * (time.perf_counter() - started))
        return result


def time_stages(scans, timed):
    bundle = Bundle.load()
    segmenter, pipeline = bundle.network_segmenter, Pipeline(bundle)
    pipeline.diagnose(scans[0])
    for data in scans:
        scan = timed("read", lambda data: open_recording(data).scan(0), data)
        traced = timed("segment", segmenter.segment, scan.pixels)
        timed("  of which locate", segmenter.locate, scan.pixels)
        if not timed("quality gate", assess, traced).problems:
            timed("classify", bundle.classifier.judge, timed("markers", measure, traced))
        timed("whole, in Python", pipeline.diagnose, data)


def post(connection, data):
    connection.request("POST", "/diagnose", data)
    response = connection.getresponse()
    response.read()
    assert response.status == 200


def time_requests(scans, timed):
    yardstick = resnet50()
    yardstick()
    with running_server("--workers", 1) as server:
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        post(connection, scans[0])
        for index, data in enumerate(scans):
            if index % SCANS_A_PASS == 0:
                timed("ResNet-50", yardstick)
            timed("whole, over HTTP", post, connection, data)
        processes = [psutil.Process(server.process.pid), *server.workers()]
        return [process.memory_info().rss / 1e6 for process in processes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, nargs="?")
    parser.add_argument("--seed", type=int, default=0)
    arguments, timed = parser.parse_args(), Stopwatch()
    if arguments.manifest:
        paths = [entry.path for entry in read_manifest(arguments.manifest)]
        scans = [
            path.read_bytes()
            for path in np.random.default_rng(arguments.seed).permutation(paths)[:SCANS]
        ]
    else:
        scans = simulated_scans(70)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        time_stages(scans, timed)
        memory = time_requests(scans, timed)
    print(f"{len(scans)} {'real' if arguments.manifest else 'simulated'} scans: median, p99")
    for name, times in timed.ms.items():
        print(f"{name:20}{np.median(times):7.2f}{np.percentile(times, 99):8.2f} ms")
    ratio = np.median(timed.ms["ResNet-50"]) / np.median(timed.ms["whole, over HTTP"])
    print(f"A request is {ratio:.2f} times faster than ResNet-50.")
    print(f"Memory: server {memory[0]:.0f} MB, worker {memory[1]:.0f} MB")


if __name__ == "__main__":
    main()
