"""The quality gate: whether a scan can be graded, and what to do if it cannot."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from octdr.anatomy import MACULA_RADIUS_UM, ColumnKind
from octdr.arrays import Floats
from octdr.result import QualityIssue
from octdr.segmentation.clarity import measure_clarity
from octdr.segmentation.coverage import passes_through_fovea, shows_macula
from octdr.segmentation.curves import quantile
from octdr.segmentation.network import Segmentation


class Problem(StrEnum):
    NOT_A_BSCAN = "not_a_bscan"
    LOW_SIGNAL = "low_signal"
    UPSIDE_DOWN = "upside_down"
    CUT_OFF = "retina_cut_off"
    DISC_SCAN = "disc_scan"
    TOO_LITTLE_MACULA = "too_little_macula"
    LOW_RESOLUTION = "low_resolution"
    UNCERTAIN = "uncertain_boundaries"


ADVICE = {
    Problem.NOT_A_BSCAN: "No retina was found. Send a cross-sectional OCT B-scan of the macula, "
    "not a photograph, an en-face image or a report. "
    "If it is one, its signal is too weak: retake it.",
    Problem.LOW_SIGNAL: "The signal is too weak. Have the patient blink, centre the beam in the "
    "pupil, refocus, dilate if needed, and retake the scan.",
    Problem.UPSIDE_DOWN: "The retina is upside down. Export it with the vitreous at the top, or "
    "move the scanner back until the image is upright and retake it.",
    Problem.CUT_OFF: "The retina runs off the top or bottom of the image. Centre it in depth and "
    "retake the scan, or export it without zoom.",
    Problem.DISC_SCAN: "This scan is of the optic disc. Take a macular scan through the fovea.",
    Problem.TOO_LITTLE_MACULA: "Too little of the macula is in view. Centre the scan on the fovea, "
    "with at least 1.5 mm on each side of it, and retake it.",
    Problem.LOW_RESOLUTION: "The image is too small to show the layers. Export it at full size.",
    Problem.UNCERTAIN: "The layers cannot be traced with confidence. Retake the scan with steady "
    "fixation. If it stays unreadable, refer the patient for an eye examination.",
}
BESIDE_PIT = QualityIssue(
    code="misses_fovea",
    advice="The scan passes beside the foveal pit, so it can miss central disease. "
    "Prefer a scan through the pit.",
)

MIN_TISSUE_SHARE = 0.12
MAX_CUT_OFF_SHARE = 0.2
MIN_CAUSE_SHARE, MIN_CAUSE_SHARE_UNTRACED = 0.08, 0.15
"""To be blamed for a missing macula, a disc or a cut-off retina must fill this much width."""
MAX_AXIAL_UM = 11.0
MAX_LATERAL_UM = 50.0
MIN_CONTRAST_TO_NOISE = 2.1
MIN_SHARPNESS = 0.11
MIN_CONFIDENCE = 0.55


@dataclass(frozen=True)
class Assessment:
    score: float
    problems: list[QualityIssue]
    notes: list[QualityIssue]


def assess(segmentation: Segmentation) -> Assessment:
    confidence = segmentation.boundaries.confidence.mean(axis=0)[segmentation.macular]
    problem = _framing_problem(segmentation) or _clarity_problem(segmentation, confidence)
    problems = [QualityIssue(code=problem, advice=ADVICE[problem])] if problem else []
    notes = [] if problem or passes_through_fovea(segmentation) else [BESIDE_PIT]
    return Assessment(round(float(confidence.mean()), 3) if confidence.size else 0, problems, notes)


def _framing_problem(segmentation: Segmentation) -> Problem | None:
    overview = segmentation.overview
    if 1 - overview.share(ColumnKind.NOTHING) < MIN_TISSUE_SHARE:
        return Problem.NOT_A_BSCAN
    if overview.share(ColumnKind.UPSIDE_DOWN) > overview.share(ColumnKind.RETINA) / 2:
        return Problem.UPSIDE_DOWN
    from_fovea_um = np.abs(overview.columns - overview.fovea_column) * overview.lateral_um
    macula = from_fovea_um <= MACULA_RADIUS_UM
    if overview.kinds[ColumnKind.CUT_OFF, macula].sum() > MAX_CUT_OFF_SHARE * macula.sum():
        return Problem.CUT_OFF
    if shows_macula(segmentation):
        return None
    causes = {
        Problem.DISC_SCAN: overview.share(ColumnKind.DISC),
        Problem.CUT_OFF: overview.share(ColumnKind.CUT_OFF),
        Problem.TOO_LITTLE_MACULA: MIN_CAUSE_SHARE,
    }
    if not segmentation.boundaries.present.any():
        causes[Problem.NOT_A_BSCAN] = MIN_CAUSE_SHARE_UNTRACED
    return max(causes, key=causes.__getitem__)


def _clarity_problem(segmentation: Segmentation, confidence: Floats) -> Problem | None:
    overview = segmentation.overview
    if overview.axial_um > MAX_AXIAL_UM or overview.lateral_um > MAX_LATERAL_UM:
        return Problem.LOW_RESOLUTION
    clarity = measure_clarity(segmentation)
    if clarity.contrast_to_noise < MIN_CONTRAST_TO_NOISE:
        return Problem.LOW_SIGNAL
    # Severe disease blurs the layers in places; a poor image leaves no part sure.
    if quantile(confidence, 0.8) < MIN_CONFIDENCE or clarity.sharpness < MIN_SHARPNESS:
        return Problem.UNCERTAIN
    return None
