"""Measures a manifest's scans, through the same reader and pipeline that serve them."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from octdr.arrays import Floats
from octdr.bundle import Bundle, Part
from octdr.classification.features import FEATURE_COUNT, feature_vector
from octdr.errors import DatasetError, InputError
from octdr.pipeline.analysis import analyse
from octdr.pipeline.frames import choose_frame
from octdr.reading import open_recording
from octdr.segmentation.network import NetworkSegmenter
from octdr.training import background
from octdr.training.cohort import Cohort
from octdr.training.manifest import Diagnosis, Entry
from octdr.training.running import Runner
from octdr.training.views import STRESS_VIEWS, TRAINING_VIEWS, VIEWS, original


@dataclass(frozen=True)
class Measured:
    features: Floats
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
    hashes = [_file_hash(entry.path) for entry in entries]
    networks = tuple(bundle.manifest.sha256[part] for part in (Part.LOCATOR, Part.TRACER))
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
        patients=np.array(_joined_patients(entries, hashes)),
        sites=np.array([entry.site for entry in entries]),
        diagnoses=np.array([entry.diagnosis.value for entry in entries]),
        grades=np.array([entry.grade for entry in entries]),
        details=np.array([entry.detail for entry in entries]),
        fittable=np.array(
            [e.site not in test_only_sites or e.diagnosis is Diagnosis.OTHER for e in entries]
        ),
        problems=np.array([scan.problem for scan in scans]),
        features=np.hstack([np.array([scan.features for scan in each]) for each in passes]),
        backgrounds=np.array([scan.background for scan in scans]),
    )


def _measure(_key: tuple[str, ...], views: tuple[str, ...], path: Path, models: Path) -> Measured:
    """The problem and the background are those of the first view. `_key` is for the cache."""
    features, segmenter = np.full((len(views), FEATURE_COUNT), np.nan), _segmenter(models)
    try:
        scan, unaltered = choose_frame(open_recording(path.read_bytes()), segmenter, None)
    except (OSError, InputError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return Measured(features, np.zeros(background.SIZE), f"unreadable: {cause}")
    traced = [
        unaltered if VIEWS[view] is original else segmenter.segment(VIEWS[view](scan.pixels))
        for view in views
    ]
    analyses = [analyse(scan, segmentation) for segmentation in traced]
    for row, analysis in zip(features, analyses, strict=True):
        if analysis.markers:
            row[:] = feature_vector(analysis.markers)
    surroundings = background.background_features(scan.pixels, traced[0].boundaries)
    return Measured(features, surroundings, ", ".join(found.code for found in analyses[0].problems))


@lru_cache(maxsize=1)
def _segmenter(models: Path) -> NetworkSegmenter:
    cv2.setNumThreads(1)
    return Bundle.load(models).network_segmenter


def _file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return f"{path}: {error.strerror}"


def _joined_patients(entries: Sequence[Entry], hashes: Sequence[str]) -> list[str]:
    """Patients who share a file are one patient: otherwise a test scan would be trained on."""
    patients, first_with = [entry.patient for entry in entries], dict[str, int]()
    for index, digest in enumerate(hashes):
        kept, merged = patients[first_with.setdefault(digest, index)], patients[index]
        if kept != merged:
            patients = [kept if patient == merged else patient for patient in patients]
    return patients
