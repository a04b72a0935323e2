"""Time and peak memory for an uncompressed cube (Linux): python -m benchmarks.volume"""

import argparse
import re
import statistics
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from octdr.bundle import Bundle
from octdr.options import Include, Options
from octdr.pipeline import Pipeline
from octdr.simulation import Scanner
from octdr.simulation.volume import Volume
from tests.dicoms import opt_dicom
from tests.volumes import frames_of, volume_dataset

CIRRUS = Scanner(width=512, height=1024, axial_um=1.95, lateral_um=11.7, grain=(2, 1))


def memory_mb(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(path, single, repeats):
    """Runs in a fresh process, so that the peak is this file's. It includes the file itself."""
    pipeline = Pipeline(Bundle.load())

    def median_ms(data):
        times = timeit.repeat(lambda: pipeline.diagnose(data), number=1, repeat=repeats)
        return 1000 * statistics.median(times)

    pipeline.diagnose(single)
    single_ms, idle_mb = median_ms(single), memory_mb("VmRSS")
    data = path.read_bytes()
    cube_ms, peak_mb = median_ms(data), memory_mb("VmHWM") - idle_mb
    start = time.perf_counter()
    result = pipeline.diagnose(data, Options(include={Include.THICKNESS_MAP}))
    map_s, size_mb = time.perf_counter() - start, len(data) / 1e6
    assert result.thickness_map
    return result.scan.frame, (
        f"{size_mb:.0f} | {single_ms:.1f} | {cube_ms:.0f} | {cube_ms / single_ms:.1f} | "
        f"{peak_mb:.0f} | {peak_mb / size_mb:.2f} | {map_s:.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=128)
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()

    volume = Volume(frames=arguments.frames, fovea_um=(300, -500), scanner=CIRRUS)
    frames = frames_of(volume)
    single = opt_dicom(frames[round(volume.foveal_frame)], axial_um=CIRRUS.axial_um)
    print("Cubes of 1024 x 512 pixels a frame, with the pit 0.6 mm off centre\n")
    print(
        "| Frames | MB | B-scan ms | Cube ms | Cube / B-scan | Peak MB above idle | Peak / file "
        "| With map, s | µm from the pit |\n" + "|---" * 9 + "|"
    )
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "cube.dcm")
            dataset = volume_dataset(volume, np.repeat(frames, times, axis=0))
            dataset.save_as(path, enforce_file_format=True)
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                frame, figures = fresh.submit(measure, path, single, arguments.repeats).result()
        miss_um = abs(frame // times - volume.foveal_frame) * volume.frame_um
        print(f"| {times * len(frames)} | {figures} | {miss_um:.0f} |")


if __name__ == "__main__":
    main()
