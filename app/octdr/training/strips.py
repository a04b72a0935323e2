"""The strips that the image network learns from, and the random changes made to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from octdr.arrays import Floats, Ints
from octdr.bundle import Bundle
from octdr.errors import DatasetError, InputError
from octdr.labelled import UNKNOWN, LabelledScan
from octdr.markers import Macula
from octdr.markers.appearance import (
    BM_ROW,
    STRIP_SHAPE,
    VITREOUS_LEVEL,
    Output,
    appearance_strip,
)
from octdr.pipeline.analysis import Analyser, FrameAnalysis
from octdr.result import ScanInfo
from octdr.scan import Scan
from octdr.simulation import Condition, random_eye, scan_eye
from octdr.simulation.disease import DISEASES, early_membrane, small_drusen
from octdr.simulation.graft import can_graft, graft
from octdr.simulation.randomness import bell, log_uniform, texture
from octdr.simulation.scanner import random_scanner
from octdr.training import extraction
from octdr.training.cohort import MIN_PATIENTS, balancing_weights, deal_folds, is_occlusion, joined
from octdr.training.manifest import Diagnosis, Entry
from octdr.training.running import Runner
from octdr.training.views import TRAINING_VIEWS

MEMBERS = 4
CLASSES = [Diagnosis.NO_DR, Diagnosis.DR, Diagnosis.OTHER]
SIGN_DETAILS = {
    Output.EPIRETINAL_MEMBRANE: ["epiretinal_membrane", Condition.MEMBRANE],
    Output.MACULAR_HOLE: ["macular_hole", "mh", Condition.HOLE],
}
"""The values of a manifest's `detail` that name each sign."""
AMBIGUOUS_DETAILS = ["lamellar_hole", "vitreomacular_traction"]
"""Often seen with a membrane, and close to a hole: they teach neither sign."""
SIMULATED_SCANS = 600
GRAFTS = [
    (small_drusen, Diagnosis.OTHER, ""),
    (small_drusen, Diagnosis.OTHER, ""),
    (early_membrane, Diagnosis.OTHER, Condition.MEMBRANE),
    (DISEASES[Condition.EARLY_DR], Diagnosis.DR, ""),
]
"""Each healthy scan is also shown with each of these, under this diagnosis and `detail`."""
REAL_SHARE, GRAFTED_SHARE, SIMULATED_SHARE = 0.74, 0.17, 0.09
OCCLUSION_WEIGHT = 0.4
SIMULATED = {
    Condition.HEALTHY: Diagnosis.NO_DR,
    Condition.EARLY_DR: Diagnosis.DR,
    Condition.OEDEMA: Diagnosis.DR,
}
SIMULATED_MIX = [*Condition, Condition.OEDEMA, *[Condition.HEALTHY] * 4]
PITLESS_SHARE = 0.12
"""Of healthy strips. Without them, the network refers healthy frames that miss the pit."""

Source = Callable[[Analyser], list[FrameAnalysis]]


@dataclass(frozen=True)
class Strips:
    """A row a strip."""

    images: Floats
    allowed: Floats
    """(strips, 3): 1 for each of `CLASSES` that is a right answer."""
    signs: Floats
    """(strips, 2): 1 or 0 for each of `SIGN_DETAILS`, or NaN if that is not known."""
    weights: Floats
    scans: Ints
    """In order. The same for a scan and its altered copies."""
    folds: Ints
    """The member that must not see it; -1 for a simulated strip."""
    held_out: dict[str, int]
    """The same, by each file's digest."""


def gather_strips(
    entries: Sequence[Entry], bundle: Bundle, runner: Runner, effort: float
) -> Strips:
    cohort = extraction.labelled_cohort(entries)
    real = np.column_stack([cohort.diagnoses, cohort.sites, cohort.grades, cohort.details])
    for diagnosis in CLASSES:
        if cohort.patient_count(cohort.diagnoses == diagnosis) < MIN_PATIENTS:
            raise DatasetError(f"This needs at least {MIN_PATIENTS} patients with {diagnosis}.")
    seeds = range(max(round(SIMULATED_SCANS * min(effort, 1)), len(SIMULATED_MIX)))
    conditions = [SIMULATED_MIX[seed % len(SIMULATED_MIX)] for seed in seeds]
    hosts = np.flatnonzero(cohort.diagnoses == Diagnosis.NO_DR)
    grafts = list(product(hosts, range(len(GRAFTS))))
    paths, digests = [*map(Path, cohort.paths)], cohort.digests.tolist()
    sources = [
        *((digest, partial(_views, path)) for digest, path in zip(digests, paths, strict=True)),
        *((f"{digests[row]} {n}", partial(_grafted, paths[row], n)) for row, n in grafts),
        *((f"simulated {n}", partial(_simulated, n, conditions[n])) for n in seeds),
    ]
    with extraction.shared(bundle) as (networks, models):
        calls = [((key, *networks), source, models) for key, source in sources]
        found = runner.map("Cutting strips", _strips, calls, ignore=["source", "models"])

    grafted = np.array([(GRAFTS[n][1], cohort.sites[row], "", GRAFTS[n][2]) for row, n in grafts])
    simulated = np.array([(SIMULATED.get(c, Diagnosis.OTHER), "", "", c) for c in conditions])
    diagnoses, _, _, details = np.vstack([real, grafted, simulated]).T
    allowed = (diagnoses[:, None] == np.array(CLASSES)).astype(np.float32)
    allowed[is_occlusion(details), CLASSES.index(Diagnosis.DR)] = 1
    signs = np.column_stack([np.isin(details, names) for names in SIGN_DETAILS.values()]) * 1.0
    signs[np.isin(details, AMBIGUOUS_DETAILS)] = np.nan
    shares = (real, REAL_SHARE), (grafted, GRAFTED_SHARE), (simulated, SIMULATED_SHARE)
    weights = np.concatenate(
        [
            balancing_weights(joined(*labels.T), labels[:, 0]) * share / len(labels)
            for labels, share in shares
        ]
    ) * np.where(is_occlusion(details), OCCLUSION_WEIGHT, 1)
    folds = deal_folds(cohort.patients, joined(*real.T), MEMBERS)
    every_fold = [*folds, *(folds[row] for row, _ in grafts), *[-1] * len(seeds)]
    counts = np.array([len(strips) for strips in found])
    scan = np.repeat(np.arange(len(found)), counts)
    return Strips(
        images=np.array([strip for strips in found for strip in strips]),
        allowed=allowed[scan],
        signs=signs[scan],
        weights=weights[scan] / counts[scan],
        scans=scan,
        folds=np.array(every_fold)[scan],
        held_out=dict(zip(cohort.short_digests, folds.tolist(), strict=True)),
    )


def augment(strip: Floats, healthy: bool, noise: Floats, rng: Generator) -> Floats:
    """As another scanner might show the same eye. `noise` is a large sheet of unit speckle."""
    height, width = STRIP_SHAPE
    strip, middle = strip.astype(np.float32), (width - 1) / 2
    if healthy and rng.random() < PITLESS_SHARE:
        half = int(rng.integers(8, 36))
        strip = np.pad(
            np.delete(strip, np.s_[width // 2 - half : width // 2 + half], 1),
            ((0, 0), (half, half)),
        )
    across, down = rng.choice([-1, 1]) * log_uniform(rng, 0.82, 1.22), log_uniform(rng, 0.9, 1.11)
    shift = middle * (1 - across) + rng.normal(0, 10), BM_ROW * (1 - down) + rng.normal(0, 1)
    warp = np.array([[across, 0, shift[0]], [0, down, shift[1]]])
    strip = np.asarray(
        cv2.warpAffine(strip, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    )
    shown, level = strip > 0.02, np.maximum(strip - VITREOUS_LEVEL, 0)
    if rng.random() < 0.4:
        level = np.asarray(cv2.GaussianBlur(level, (0, 0), rng.uniform(0.3, 0.9)))
    elif rng.random() < 0.2:
        level += rng.uniform(0.3, 1.2) * (level - cv2.GaussianBlur(level, (0, 0), 1))
    level = level.clip(0) ** log_uniform(rng, 0.65, 1.5)
    if rng.random() < 0.1:  # Brightened until the bands saturate.
        level = np.minimum(level * rng.uniform(1.2, 2), 1)
    level *= rng.uniform(0.88, 1.12) + rng.uniform(0, 0.12) * texture(rng, STRIP_SHAPE, (50, 30))
    if rng.random() < 0.3:  # The shadow of a vessel or a floater.
        shadow = bell(np.arange(float(width)), rng.uniform(0, width), log_uniform(rng, 1.5, 15))
        level[rng.integers(70) :] *= 1 - rng.uniform(0.2, 0.6) * shadow
    top, left = rng.integers(np.subtract(noise.shape, STRIP_SHAPE))
    level += 0.11 * rng.random() ** 1.5 * noise[top : top + height, left : left + width]
    if rng.random() < 0.3:  # How much is in view would tell it the scanner.
        shown[:, : rng.integers(45)] = shown[:, width - rng.integers(45) :] = False
    return np.asarray((level + VITREOUS_LEVEL) * shown, np.float32)


def _strips(_key: tuple[str, ...], source: Source, models: Path) -> list[Floats]:
    try:
        analyses = source(extraction.analyser_of(models))
    except (OSError, InputError):
        return []
    return [
        appearance_strip(Macula.of(analysis.segmentation)).astype(np.float16)
        for analysis in analyses
        if analysis.quality.readable
    ]


def _views(path: Path, analyser: Analyser) -> list[FrameAnalysis]:
    unaltered = extraction.central_frame(path, analyser)
    return [extraction.altered(unaltered, view, analyser) for view in TRAINING_VIEWS]


def _grafted(path: Path, number: int, analyser: Analyser) -> list[FrameAnalysis]:
    host = extraction.central_frame(path, analyser)
    pixels, traced = host.scan.pixels, host.segmentation
    labelled = LabelledScan(
        pixels,
        traced.boundaries.rows_over(pixels),
        np.full(pixels.shape[1], UNKNOWN),
        axial_um=traced.overview.estimated_axial_um,
        lateral_um=traced.overview.estimated_lateral_um,
        fovea_column=traced.fovea_column,
    )
    if not (host.gradable and can_graft(labelled)):
        return []
    rng = np.random.default_rng([number, int(pixels.sum())])
    grafted = graft(labelled, GRAFTS[number][0], rng).pixels
    return [analyser.analyse(replace(host.scan, pixels=grafted))]


def _simulated(seed: int, condition: Condition, analyser: Analyser) -> list[FrameAnalysis]:
    rng = np.random.default_rng([SIMULATED_SCANS, seed])  # Not the eyes that `simulate` gives.
    spread_um = 800 if condition is Condition.HEALTHY and rng.random() < 0.5 else 60
    aim_um = rng.normal(0, 150), rng.normal(0, spread_um)
    pixels = scan_eye(random_eye(rng), random_scanner(rng), rng, condition, aim_um).pixels
    return [analyser.analyse(Scan(pixels, ScanInfo(width=pixels.shape[1], height=len(pixels))))]
