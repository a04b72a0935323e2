"""Measures a manifest's scans, through the same reader and pipeline that serve them."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from octdr.anatomy import Boundary
from octdr.arrays import Floats
from octdr.bundle import Bundle, Part
from octdr.classification.features import Features
from octdr.errors import DatasetError, InputError
from octdr.findings import Limits
from octdr.markers import MARKER_VERSION
from octdr.pipeline.analysis import Analyser, FrameAnalysis, FrameSummary
from octdr.pipeline.judgement import foveal_frame
from octdr.reading import open_recording
from octdr.reading.pictures.cleaning import to_scan
from octdr.reading.sources import read_scan
from octdr.result import ScanInfo
from octdr.training.cohort import Cohort
from octdr.training.manifest import Diagnosis, Entry
from octdr.training.running import Runner
from octdr.training.views import LINED, TRAINING_VIEWS, VIEWS, Traced, original

NETWORKS = (Part.LOCATOR, Part.TRACER, Part.APPEARANCE)
BACKGROUND_ROWS, CLEARANCE_ROWS = 16, 20
BACKGROUND_FEATURES = 8


@dataclass(frozen=True)
class Measured:
    """The lists have an item for each view. The rest is of the scan itself."""

    features: list[Features | None]
    gradable: list[bool]
    background: Floats
    problem: str


def labelled_cohort(entries: Sequence[Entry], test_only_sites: Collection[str] = ()) -> Cohort:
    """With nothing measured yet. Scans without a diagnosis are left out."""
    entries = [entry for entry in entries if entry.diagnosis is not Diagnosis.UNKNOWN]
    if not entries:
        raise DatasetError("No scan in the manifest has a diagnosis. Use no_dr, dr or other.")
    if unknown := set(test_only_sites) - {entry.site for entry in entries}:
        raise DatasetError(f"The manifest has no labelled scan of the site {min(unknown)!r}.")
    digests, nothing = [_file_hash(entry.path) for entry in entries], (len(entries), 0)
    return Cohort(
        paths=np.array([str(entry.path) for entry in entries]),
        digests=np.array(digests),
        patients=np.array(_joined_patients(entries, digests)),
        sites=np.array([entry.site for entry in entries]),
        diagnoses=np.array([entry.diagnosis.value for entry in entries]),
        grades=np.array([entry.grade for entry in entries]),
        details=np.array([entry.detail for entry in entries]),
        fittable=np.array(
            [e.site not in test_only_sites or e.diagnosis is Diagnosis.OTHER for e in entries]
        ),
        problems=np.full(len(entries), ""),
        features=np.zeros(nothing, []),
        gradable_views=np.zeros(nothing, bool),
        backgrounds=np.zeros(nothing),
    )


def measure_cohort(
    cohort: Cohort,
    bundle: Bundle,
    runner: Runner,
    views: Sequence[str] = tuple(TRAINING_VIEWS),
    marker_version: int = MARKER_VERSION,
) -> Cohort:
    """Unreadable scans stay, as ungradable. `views` starts with the original."""
    with shared(bundle) as (networks, models):
        calls = [
            ((digest, *networks), tuple(views), marker_version, Path(path), models)
            for digest, path in zip(cohort.digests.tolist(), cohort.paths, strict=True)
        ]
        scans = runner.map("Measuring scans", _measure, calls, ignore=["path", "models"])
    return replace(
        cohort,
        problems=np.array([scan.problem for scan in scans]),
        features=_table([scan.features for scan in scans]),
        gradable_views=np.array([scan.gradable for scan in scans]),
        backgrounds=np.array([scan.background for scan in scans]),
    )


def unreadable(error: OSError | InputError) -> str:
    return f"unreadable: {error.strerror if isinstance(error, OSError) else error}"


@contextmanager
def shared(bundle: Bundle) -> Iterator[tuple[list[str], Path]]:
    """The networks' hashes, and a folder from which each worker loads the bundle once."""
    with TemporaryDirectory() as models:
        bundle.save(Path(models))
        yield [bundle.manifest.sha256.get(part, "") for part in NETWORKS], Path(models)


def central_frame(path: Path, analyser: Analyser) -> FrameAnalysis:
    """A file's one frame, or the frame of a volume that is nearest to the pit."""
    recording, frame = open_recording(read_scan(path)), 0
    if recording.frames > 1:
        analyses = (analyser.analyse(recording.scan(frame)) for frame in recording.order())
        frame = foveal_frame(
            [FrameSummary.of(each, Limits.highest()) for each in analyses]
        ).info.frame
    return analyser.analyse(recording.scan(frame))


def altered(analysis: FrameAnalysis, view: str, analyser: Analyser) -> FrameAnalysis:
    if VIEWS[view] is original:
        return analysis
    pixels = analysis.scan.pixels
    rows = analysis.segmentation.boundaries.rows_over(pixels)
    samples = VIEWS[view](Traced(pixels, rows[LINED]))
    info = ScanInfo(width=samples.shape[1], height=len(samples))
    scan = to_scan(samples, info)  # As an upload of that copy would be read.
    return analyser.analyse(replace(scan, problems=analysis.scan.problems + scan.problems))


@lru_cache(maxsize=1)
def analyser_of(models: Path) -> Analyser:
    cv2.setNumThreads(1)
    return Analyser(Bundle.load(models))


def _measure(
    key: tuple[str, ...], views: tuple[str, ...], marker_version: int, path: Path, models: Path
) -> Measured:
    """`key` is the cache's key: the file's hash, then each network's."""
    analyser = replace(analyser_of(models), marker_version=marker_version)
    try:
        unaltered = central_frame(path, analyser)
    except (OSError, InputError) as error:
        blank = np.zeros(BACKGROUND_FEATURES)
        return Measured([None] * len(views), [False] * len(views), blank, unreadable(error))
    network = analyser.bundle.appearance_network
    member = network.member_for(key[0]) if network else None
    analyses = [altered(unaltered, view, analyser) for view in views]
    return Measured(
        [analyser.measure(a, member).features if a.quality.readable else None for a in analyses],
        [analysis.gradable for analysis in analyses],
        _background(unaltered),
        ", ".join(problem.code for problem in unaltered.quality.problems),
    )


def _background(analysis: FrameAnalysis) -> Floats:
    """The image's size, and the tone and noise of its top rows where the retina is far below."""
    pixels = analysis.scan.pixels
    ilm = analysis.segmentation.boundaries.rows_over(pixels)[Boundary.ILM]
    top = pixels[:BACKGROUND_ROWS, ~(ilm < BACKGROUND_ROWS + CLEARANCE_ROWS)].astype(float)
    if min(top.shape) < 2:
        return np.array([*pixels.shape, *np.zeros(BACKGROUND_FEATURES - 2)])
    grain = [np.abs(np.diff(top, axis=axis)).mean() for axis in (0, 1)]
    clipped = (top == 0).mean(), (top > 250).mean()
    return np.array([*pixels.shape, top.mean(), top.std(), *grain, *clipped])


def _table(scans: list[list[Features | None]]) -> Features:
    known = {
        (i, j): f for i, views in enumerate(scans) for j, f in enumerate(views) if f is not None
    }
    if not known:
        raise DatasetError(
            f"None of the {len(scans)} labelled scans shows a retina that can be read."
        )
    table = np.zeros((len(scans), len(scans[0])), next(iter(known.values())).dtype)
    for place, features in known.items():
        table[place] = features
    return table


def _file_hash(path: Path) -> str:
    try:
        return hashlib.sha256(read_scan(path)).hexdigest()
    except (OSError, InputError) as error:
        return f"{path}: {unreadable(error)}"


def _joined_patients(entries: Sequence[Entry], hashes: Sequence[str]) -> list[str]:
    """Patients who share a file are one patient: otherwise a test scan would be trained on."""
    patients, first_with = [entry.patient for entry in entries], dict[str, int]()
    for index, digest in enumerate(hashes):
        kept, merged = patients[first_with.setdefault(digest, index)], patients[index]
        if kept != merged:
            patients = [kept if patient == merged else patient for patient in patients]
    return patients
