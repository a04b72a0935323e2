"""Measures a manifest's scans, through the same reader and pipeline that serve them."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from octdr.arrays import Floats
from octdr.bundle import Bundle, Part
from octdr.classification.features import Features
from octdr.errors import DatasetError, InputError
from octdr.findings import Limits
from octdr.pipeline.analysis import Analyser, FrameAnalysis
from octdr.pipeline.volume import FrameSummary, foveal_frame
from octdr.reading import open_recording
from octdr.training import background
from octdr.training.cohort import Cohort
from octdr.training.manifest import Diagnosis, Entry
from octdr.training.running import Runner
from octdr.training.views import STRESS_VIEWS, TRAINING_VIEWS, VIEWS, original

NETWORKS = (Part.LOCATOR, Part.TRACER, Part.APPEARANCE)


@dataclass(frozen=True)
class Measured:
    """The lists have an item for each view. The rest is of the scan itself."""

    features: list[Features | None]
    gradable: list[bool]
    background: Floats
    problem: str


def extract_cohort(
    entries: Sequence[Entry],
    bundle: Bundle,
    runner: Runner,
    test_only_sites: Collection[str] = (),
    stress: bool = False,
) -> Cohort:
    """Scans without a diagnosis are left out. Unreadable ones stay, as ungradable."""
    entries = [entry for entry in entries if entry.diagnosis is not Diagnosis.UNKNOWN]
    if not entries:
        raise DatasetError("No scan in the manifest has a diagnosis. Use no_dr, dr or other.")
    if unknown := set(test_only_sites) - {entry.site for entry in entries}:
        raise DatasetError(f"The manifest has no labelled scan of the site {min(unknown)!r}.")
    hashes = [file_hash(entry.path) for entry in entries]
    networks = tuple(bundle.manifest.sha256.get(part, "") for part in NETWORKS)
    wanted = {"Measuring scans": TRAINING_VIEWS}
    if stress:
        wanted["Measuring altered copies"] = STRESS_VIEWS
    passes = []
    with TemporaryDirectory() as models:
        bundle.save(Path(models))  # So that the networks do not travel with each scan.
        for title, views in wanted.items():
            calls = [
                ((digest, *networks), tuple(views), entry.path, Path(models))
                for digest, entry in zip(hashes, entries, strict=True)
            ]
            passes.append(runner.map(title, _measure, calls, ignore=["path", "models"]))
    scans = passes[0]
    return Cohort(
        paths=np.array([str(entry.path) for entry in entries]),
        patients=np.array(joined_patients(entries, hashes)),
        sites=np.array([entry.site for entry in entries]),
        diagnoses=np.array([entry.diagnosis.value for entry in entries]),
        grades=np.array([entry.grade for entry in entries]),
        details=np.array([entry.detail for entry in entries]),
        fittable=np.array(
            [e.site not in test_only_sites or e.diagnosis is Diagnosis.OTHER for e in entries]
        ),
        problems=np.array([scan.problem for scan in scans]),
        features=_table(
            [[v for each in scan for v in each.features] for scan in zip(*passes, strict=True)]
        ),
        gradable_views=np.hstack([np.array([scan.gradable for scan in each]) for each in passes]),
        backgrounds=np.array([scan.background for scan in scans]),
    )


def central_frame(path: Path, analyser: Analyser) -> FrameAnalysis:
    """A file's one frame, or the frame of a volume that is nearest to the pit."""
    recording, frame = open_recording(path.read_bytes()), 0
    if recording.frames > 1:
        analyses = (analyser.analyse(recording.scan(frame)) for frame in recording.order())
        frame = foveal_frame(
            [FrameSummary.of(each, Limits.highest()) for each in analyses]
        ).info.frame
    return analyser.analyse(recording.scan(frame))


def altered(analysis: FrameAnalysis, view: str, analyser: Analyser) -> FrameAnalysis:
    if VIEWS[view] is original:
        return analysis
    return analyser.analyse(replace(analysis.scan, pixels=VIEWS[view](analysis.scan.pixels)))


@lru_cache(maxsize=1)
def analyser_of(models: Path) -> Analyser:
    cv2.setNumThreads(1)
    return Analyser(Bundle.load(models))


def _measure(key: tuple[str, ...], views: tuple[str, ...], path: Path, models: Path) -> Measured:
    """`key` is the file's hash, then the networks', which the cache tells results apart by."""
    analyser = analyser_of(models)
    try:
        unaltered = central_frame(path, analyser)
    except (OSError, InputError) as error:
        cause = f"unreadable: {error.strerror if isinstance(error, OSError) else error}"
        return Measured([None] * len(views), [False] * len(views), np.zeros(background.SIZE), cause)
    network = analyser.bundle.appearance_network
    member = network.member_for(key[0]) if network else None
    analyses = [altered(unaltered, view, analyser) for view in views]
    return Measured(
        [analyser.measure(a, member).features if a.quality.readable else None for a in analyses],
        [analysis.gradable for analysis in analyses],
        background.background_features(unaltered.scan.pixels, unaltered.segmentation.boundaries),
        ", ".join(problem.code for problem in unaltered.quality.problems),
    )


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


def file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return f"{path}: {error.strerror}"


def joined_patients(entries: Sequence[Entry], hashes: Sequence[str]) -> list[str]:
    """Patients who share a file are one patient: otherwise a test scan would be trained on."""
    patients, first_with = [entry.patient for entry in entries], dict[str, int]()
    for index, digest in enumerate(hashes):
        kept, merged = patients[first_with.setdefault(digest, index)], patients[index]
        if kept != merged:
            patients = [kept if patient == merged else patient for patient in patients]
    return patients
