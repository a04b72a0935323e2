"""Times start-up and each command, on small and large simulated inputs.

python -m benchmarks.commands
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.server import OCTDR, environment, running_server

SIZES = {"small": 8, "large": 80}
"""Scans of each of the seven simulated conditions."""


def seconds(folder, *arguments):
    variables = environment({"OCTDR_CACHE": f"{folder}/cache"})
    started = time.perf_counter()
    subprocess.run([OCTDR, *arguments], cwd=folder, env=variables, capture_output=True, check=True)
    return time.perf_counter() - started


def seconds_to_ready():
    started = time.perf_counter()
    with running_server("--workers", 2):
        return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as folder:

        def show(*arguments, repeats=1, note=""):
            took = statistics.median(seconds(folder, *arguments) for _ in range(repeats))
            print(f"{took:7.2f} s  octdr {' '.join(arguments)} {note}", flush=True)

        show("--help", repeats=5)
        ready = statistics.median(seconds_to_ready() for _ in range(3))
        print(f"{ready:7.2f} s  octdr serve, to ready")
        for size, count in SIZES.items():
            show("simulate", size, "--count", str(count), "--seed", str(1000 * count))
            show("diagnose", f"{size}/healthy_0.png", repeats=3)
            show("score-layers", size, "--match", "healthy_*")
            show("evaluate", f"{size}/manifest.csv")
            show("evaluate", f"{size}/manifest.csv", note="(again)")
            show("train", f"{size}/manifest.csv", "--out", "bundle", note="(after evaluate)")
            for table in Path(folder, size).glob("*.csv"):
                table.unlink()
            show("diagnose", size)


if __name__ == "__main__":
    main()
