"""Small and large inputs, all drawn from one seed."""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import octdr
from benchmarks.interfaces import command
from benchmarks.timing import seconds
from octdr.result import Outcome
from octdr.simulation import Condition, Scanner, simulate
from octdr.simulation.volume import Volume
from octdr.training.manifest import read_manifest
from tests.scans import encode, simulated_png


@dataclass(frozen=True)
class Size:
    name: str
    scanner: Scanner
    cube_scanner: Scanner
    cube_frames: int
    cohort: int
    """Scans in a folder or a manifest."""
    requests: int


CIRRUS = Scanner(width=512, height=1024, axial_um=1.95, lateral_um=11.7, grain=(2, 1))
WIDE = Scanner(width=1536, height=1024, axial_um=1.95, lateral_um=3.9, grain=(2, 2))
SIZES = (
    Size("small", Scanner(), Scanner(), cube_frames=25, cohort=56, requests=50),
    Size("large", WIDE, CIRRUS, cube_frames=128, cohort=336, requests=300),
)


@dataclass(frozen=True)
class Inputs:
    folder: Path
    seed: int
    sizes: tuple[Size, ...]
    manifest: Path | None
    against: Path | None
    """The `octdr` command of another checkout."""

    def save(self, name, data):
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def requests(self):
        """The manifest's scans, drawn at random, or else simulated ones."""
        count = self.sizes[-1].requests
        if not self.manifest:
            return simulated_scans(count, self.seed)
        entries = read_manifest(self.manifest)
        drawn = random.Random(self.seed).sample(entries, min(count, len(entries)))
        return [entry.path.read_bytes() for entry in drawn]

    def scan(self, size):
        """A gradable one, since an ungradable scan skips work."""
        scans = (simulate(seed, scanner=size.scanner) for seed in range(self.seed, self.seed + 10))
        return next(
            scan
            for scan in scans
            if octdr.diagnose(encode(scan.pixels)).outcome != Outcome.UNGRADABLE
        )

    def volume(self, size):
        """The pit is off centre, so that it has to be searched for."""
        return Volume(self.seed, size.cube_frames, fovea_um=(300, -500), scanner=size.cube_scanner)

    def cohort(self, size):
        """A folder that `octdr simulate` wrote, and the seconds that it took."""
        return _simulate(self.folder / size.name, size.cohort // len(Condition), self.seed)


def simulated_scans(count, seed=0):
    conditions = list(Condition)
    return [simulated_png(conditions[n % len(conditions)], seed + n) for n in range(count)]


@cache
def _simulate(folder, count, seed):
    arguments = "simulate", folder, "--count", count, "--seed", seed
    return folder, seconds(command, folder.parent, *arguments)
