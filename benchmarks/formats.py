"""Time to read one B-scan in each encoding: python -m benchmarks.formats"""

import argparse
import timeit

from octdr.reading import open_recording
from octdr.simulation import Scanner, simulate
from tests.reading.forms import FORMS, MissingToolError
from tests.reading.screenshots import in_a_window, with_overlay
from tests.scans import encode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=30)
    repeats = parser.parse_args().repeats

    scan = simulate(0, scanner=Scanner(width=1024, lateral_um=5.85))
    forms = FORMS | {
        "png with overlay": lambda pixels: encode(with_overlay(pixels, scan.boundaries[[0, -1]])),
        "png screenshot": lambda pixels: encode(in_a_window(pixels)[0]),
    }
    print(f"One 1024 x 496 B-scan, from bytes to clean pixels; the median of {repeats} runs\n")
    print("| Form | kB | ms |\n|---|---|---|")
    for name, save in forms.items():
        try:
            data = save(scan.pixels)
        except MissingToolError as error:
            print(f"| {name} | | {error} |")
            continue
        times = timeit.repeat(lambda d=data: open_recording(d).scan(0), number=1, repeat=repeats)
        print(f"| {name} | {len(data) // 1000} | {sorted(times)[repeats // 2] * 1000:.1f} |")


if __name__ == "__main__":
    main()
