"""Times each report format, diagnosis included. Usage: python -m benchmarks.reports [REPEATS]"""

import statistics
import sys
import time

from octdr.bundle import Bundle
from octdr.options import Options, ReportFormat
from octdr.pipeline import Pipeline
from octdr.reporting import write_report
from octdr.simulation import simulate
from tests.dicoms import opt_dicom


def main(repeats: int = 30) -> None:
    pipeline, scan = Pipeline(Bundle.load()), opt_dicom(simulate().pixels)
    print(f"A simulated DICOM B-scan ({pipeline.diagnose(scan).outcome}), {repeats} repeats")
    print(f"{'format':10}{'first ms':>10}{'median ms':>11}{'kB':>8}")
    for format in ReportFormat:
        times_ms = []
        for _ in range(1 + repeats):
            start = time.perf_counter()
            report = write_report(pipeline, scan, Options(), format)
            times_ms.append(1000 * (time.perf_counter() - start))
        first, median = times_ms[0], statistics.median(times_ms[1:])
        print(f"{format:10}{first:10.0f}{median:11.1f}{len(report.content) / 1000:8.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
