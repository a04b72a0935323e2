"""The quality gate: whether a scan can be graded, and what to do if it cannot."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from octdr.anatomy import MACULA_RADIUS_UM, Boundary, ColumnKind
from octdr.result import QualityIssue
from octdr.segmentation.curves import at_rows, quantile
from octdr.segmentation.tracer import Segmentation


class Problem(StrEnum):
    NOT_A_BSCAN = "not_a_bscan"
    LOW_SIGNAL = "low_signal"
    UPSIDE_DOWN = "upside_down"
    CUT_OFF = "retina_cut_off"
    DISC_SCAN = "disc_scan"
    TOO_LITTLE_MACULA = "too_little_macula"
    LOW_RESOLUTION = "low_resolution"
    UNCERTAIN = "uncertain_boundaries"
    OBSCURED = "obscured"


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
    Problem.OBSCURED: "Drawn marks, or the brightness and contrast, hide enough of the retina to "
    "change the answer. Export the scan without marks, at the viewer's default settings.",
}
OBSCURED = QualityIssue(code=Problem.OBSCURED, advice=ADVICE[Problem.OBSCURED])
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
MIN_CONTRAST_TO_NOISE = 2.2
MIN_SHARPNESS = 0.11
MIN_CONFIDENCE = 0.55

PIT_OFFSET_UM = 300.0
MAX_OFFSET_UM = 1500.0
MIN_FOVEA_IN_VIEW = 0.7
MIN_FOVEA_FLANK_UM = 400.0
"""Nearer than this to the end of the retina, the locator has only run out of image."""
REACH_UM = 1300.0
MIN_TRACED_SHARE = 0.9
"""Of the reach, on each side. With less in view, healthy eyes are referred and disease is lost."""
MIN_READABLE_UM = 1500.0

INNER_DEPTHS = np.linspace(0.1, 0.9, 6)[:, None]
"""Where the inner retina is sampled, from the ILM to IPL_INL."""
AROUND_ILM = np.arange(-12, 13)[:, None]
VITREOUS = slice(0, 8)
"""Of the rows around the ILM."""


@dataclass(frozen=True)
class Assessment:
    score: float
    problems: list[QualityIssue]
    """Why the frame cannot be called healthy."""
    readable: bool
    """Whether a lesion traced in it can be believed, as it can in many an ungradable frame."""
    through_fovea: bool | None
    """None if the fovea was not found."""

    @property
    def notes(self) -> list[QualityIssue]:
        return [BESIDE_PIT] if self.through_fovea is False and not self.problems else []


def assess(segmentation: Segmentation) -> Assessment:
    overview, boundaries = segmentation.overview, segmentation.boundaries
    confidence = boundaries.confidence.mean(axis=0)[segmentation.macular]
    step_um, x_um = boundaries.column_step * overview.estimated_lateral_um, segmentation.x_um
    near = x_um[boundaries.present & (np.abs(x_um) <= REACH_UM)]
    flank_um = min((near < 0).sum(), (near >= 0).sum()) * step_um
    fovea_found = bool(
        overview.fovea_offset_um <= MAX_OFFSET_UM
        and overview.fovea_in_view >= MIN_FOVEA_IN_VIEW
        and flank_um >= MIN_FOVEA_FLANK_UM
    )
    wide_enough = len(confidence) * step_um >= MIN_READABLE_UM
    unreadable = _image_problem(segmentation, wide_enough)
    problem = unreadable or _framing_problem(
        segmentation, fovea_found and flank_um >= MIN_TRACED_SHARE * REACH_UM
    )
    if not problem and segmentation.hidden.boxed:
        problem = Problem.OBSCURED
    # Severe disease blurs the layers in places; a poor image leaves no part sure.
    if not problem and quantile(confidence, 0.8) < MIN_CONFIDENCE:
        problem = Problem.UNCERTAIN
    return Assessment(
        score=round(float(confidence.mean()), 3) if confidence.size else 0,
        problems=[QualityIssue(code=problem, advice=ADVICE[problem])] if problem else [],
        readable=wide_enough and not unreadable,
        through_fovea=overview.fovea_offset_um <= PIT_OFFSET_UM if fovea_found else None,
    )


def _image_problem(segmentation: Segmentation, wide_enough: bool) -> Problem | None:
    """These come first, since the fovea cannot be found in such an image wherever it lies."""
    overview = segmentation.overview
    if 1 - overview.share(ColumnKind.NOTHING) < MIN_TISSUE_SHARE:
        return Problem.NOT_A_BSCAN
    if overview.share(ColumnKind.UPSIDE_DOWN) > overview.share(ColumnKind.RETINA) / 2:
        return Problem.UPSIDE_DOWN
    if not segmentation.boundaries.present.any():
        return None
    contrast_to_noise, sharpness = _clarity(segmentation)
    if contrast_to_noise < MIN_CONTRAST_TO_NOISE:
        return Problem.LOW_SIGNAL
    if not wide_enough:
        return None
    if overview.estimated_axial_um > MAX_AXIAL_UM or overview.estimated_lateral_um > MAX_LATERAL_UM:
        return Problem.LOW_RESOLUTION
    return Problem.UNCERTAIN if sharpness < MIN_SHARPNESS else None


def _framing_problem(segmentation: Segmentation, shows_macula: bool) -> Problem | None:
    overview = segmentation.overview
    from_fovea_um = np.abs(overview.columns - overview.fovea_column) * overview.estimated_lateral_um
    macula = from_fovea_um <= MACULA_RADIUS_UM
    if overview.kinds[ColumnKind.CUT_OFF, macula].sum() > MAX_CUT_OFF_SHARE * macula.sum():
        return Problem.CUT_OFF
    if shows_macula:
        return None
    causes = {
        Problem.DISC_SCAN: overview.share(ColumnKind.DISC),
        Problem.CUT_OFF: overview.share(ColumnKind.CUT_OFF),
        Problem.TOO_LITTLE_MACULA: MIN_CAUSE_SHARE,
    }
    if not segmentation.boundaries.present.any():
        causes[Problem.NOT_A_BSCAN] = MIN_CAUSE_SHARE_UNTRACED
    return max(causes, key=causes.__getitem__)


def _clarity(segmentation: Segmentation) -> tuple[float, float]:
    """The inner retina's brightness above the vitreous, over the noise of a traced cell; and the
    share of the step from vitreous to retina that the steepest row of about 4 µm makes.
    """
    present = np.flatnonzero(segmentation.boundaries.present)
    rows = segmentation.window.from_image(segmentation.boundaries.rows).take(present, axis=1)
    ilm, cells = rows[Boundary.ILM], segmentation.cells.take(present, axis=1)
    depths = (ilm + INNER_DEPTHS * (rows[Boundary.IPL_INL] - ilm), ilm + AROUND_ILM)
    inner, edge = (at_rows(cells, np.rint(y)) for y in depths)
    noise = np.abs(inner[:, 2:] - inner[:, :-2]).mean()
    profile = np.sort(edge, axis=1)[:, len(ilm) // 2]
    return (
        float((inner.mean() - profile[VITREOUS].mean()) / (noise + 0.5)),
        float((profile[1:] - profile[:-1]).max() / (profile.max() - profile.min() + 1)),
    )
