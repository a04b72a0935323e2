"""The real scans that the networks learn from."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from octdr.arrays import Pixels
from octdr.errors import InputError
from octdr.labelled import LabelledScan
from octdr.reading import open_recording
from octdr.training.drawn import read_drawn_scans
from octdr.training.manifest import read_manifest
from octdr.training.segmenter.self_training import without_copies

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RealScans:
    drawn: list[LabelledScan]
    unlabelled: list[Pixels]


def real_scans(
    folder: Path | None, pattern: str, pixel_um: tuple[float, float], manifest: Path | None
) -> RealScans:
    """Drawn scans that don't match `pattern` are test scans: no copy of them is used either."""
    every = read_drawn_scans(folder) if folder else {}
    chosen = read_drawn_scans(folder, pattern) if folder else {}
    held_out = [scan.pixels for name, scan in every.items() if name not in chosen]
    return RealScans(
        [replace(scan, axial_um=pixel_um[0], lateral_um=pixel_um[1]) for scan in chosen.values()],
        list(without_copies(_images(manifest), held_out)) if manifest else [],
    )


def _images(manifest: Path) -> Iterator[Pixels]:
    for entry in read_manifest(manifest):
        try:
            recording = open_recording(entry.path.read_bytes())
            yield recording.scan(recording.frames // 2).pixels
        except (OSError, InputError) as error:
            logger.warning("Leaving out %r: %s", str(entry.path), error)
