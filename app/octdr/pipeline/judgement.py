"""One verdict and one list of findings, from all the frames of an eye.

The classifier grades frames through the fovea. Any other frame counts by plain disease alone, or a
hundred healthy frames would add up to a false referral.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from octdr.anatomy import CENTRE_RADIUS_UM
from octdr.classification import Classifier, Verdict
from octdr.findings import DOUBT, FLUID
from octdr.pipeline.analysis import FrameSummary, Measurements
from octdr.pipeline.thickness_map import Maps
from octdr.result import Finding, FindingCode, Outcome, QualityIssue
from octdr.segmentation.quality import OBSCURED

OFF_CENTRE_UM = 40.0
"""Added at a volume's edge, and nothing at its middle: the patient was asked to look there."""
SMOOTHING_SHARE = 1 / 64
"""Of the frames. The pit's floor is flat, so its centre is told from its walls."""
MAX_GRADED_FRAMES = 9
DISSENT = 3
"""Of several frames through the fovea, one in this many is enough to refer the eye."""
MAX_UNREAD_SHARE = 1 / 3
FOVEAL_PREFERENCE = 3.0
"""An outer frame explains the verdict if its finding is this many times the graded frame's."""

Frames = Sequence[FrameSummary]
"""In their order across the retina."""


@dataclass(frozen=True)
class Judgement:
    frame: FrameSummary
    """The frame that best explains the verdict. The probabilities are its own."""
    measurements: Measurements
    verdict: Verdict
    seen_on: dict[FindingCode, list[FrameSummary]]
    """The frames that show each finding, strongest finding first."""


def judge_eye(
    classifier: Classifier,
    frames: Frames,
    foveal: FrameSummary,
    measure: Callable[[int], Measurements],
) -> Judgement | list[QualityIssue]:
    """The judgement, or the problems that make the eye ungradable."""
    measured, candidates = cache(measure), _frames_to_grade(frames, foveal)

    def alone(frame: FrameSummary) -> Verdict | None:
        return classifier.judge_frame(measured(frame.info.frame).features, frame.gradable)

    def health(frame: FrameSummary) -> tuple[bool, float]:
        verdict = alone(frame)
        return (verdict.outcome is Outcome.NO_DR, -verdict.margin) if verdict else (True, -np.inf)

    graded = shown = foveal
    if len(frames) == 1:
        verdict = alone(foveal) if candidates or foveal.findings else None
    else:
        if len(candidates) > 1:
            graded = sorted(candidates, key=health)[(len(candidates) - 1) // DISSENT]
        findings = plain_disease(frames)
        if candidates:
            findings = classifier.findings(measured(graded.info.frame).features) | findings
        elif not findings:
            return foveal.quality.problems
        shown = explaining_frame(frames, graded, findings)
        is_outer = len(candidates) == 1 and shown is not graded and not shown.info.through_fovea
        verdict = classifier.judge_unless_obscured(
            measured(shown.info.frame).features, findings, is_outer
        )
    if verdict is None:
        return shown.quality.problems or [OBSCURED]
    if verdict.outcome is Outcome.NO_DR and _too_little_read(frames, graded):
        return unread_note(frames)
    seen_on = {
        code: [frame for frame in frames if code in frame.findings] or [graded]
        for code in verdict.reasons
        if isinstance(code, FindingCode)
    }
    return Judgement(shown, measured(shown.info.frame), verdict, seen_on)


def foveal_frame(frames: Frames) -> FrameSummary:
    """The frame nearest to the pit, of the gradable ones if there are any."""
    if len(frames) == 1:
        return frames[0]
    costs = np.array([frame.pit_cost for frame in frames])
    off_centre = np.abs(np.linspace(-1, 1, len(frames)))
    if (known := np.flatnonzero(np.isfinite(costs))).size:
        bridged = np.interp(np.arange(len(costs)), known, costs[known])
        costs[known] = gaussian_filter1d(bridged, SMOOTHING_SHARE * len(costs))[known]
    ranks = [
        (not frame.gradable, cost + OFF_CENTRE_UM * off, not frame.readable, off)
        for frame, cost, off in zip(frames, costs, off_centre, strict=True)
    ]
    return frames[ranks.index(min(ranks))]


def unread_note(frames: Frames) -> list[QualityIssue]:
    unread = sum(frame.unread for frame in frames)
    if unread and all(frame.readable for frame in frames):
        return [OBSCURED]
    advice = (
        f"{unread} of the {len(frames)} frames could not be read, so disease in them would be "
        "missed. If they are many, or include the centre, scan the eye again."
    )
    return [QualityIssue(code="frames_unread", advice=advice)] if unread else []


def plain_disease(frames: Frames) -> dict[FindingCode, float]:
    """The signs that refer a volume from any of its frames, each at its largest.

    A sign needs the margin of `DOUBT`, with two exceptions. Fluid threatens sight: it needs none at
    the centre, and elsewhere adds up over two neighbouring frames. An RPE elevation must show in
    two, since a jerk of the eye bends one frame into the same shape.
    """
    central = [f.gradable and f.fovea_offset_um <= CENTRE_RADIUS_UM for f in frames]
    plain = {}
    for code in FindingCode:
        multiples = np.array([frame.findings.get(code, 0) for frame in frames])
        sure = multiples.max() >= DOUBT
        if code in FLUID:
            sure |= multiples[central].any() or (multiples[1:] + multiples[:-1] >= DOUBT).any()
        elif code is FindingCode.RPE_ELEVATION and len(frames) > 2:
            sure &= np.minimum(multiples[1:], multiples[:-1]).max() >= 1
        if sure:
            plain[code] = float(multiples.max())
    return plain


def explaining_frame(
    frames: Frames, graded: FrameSummary, findings: Iterable[FindingCode]
) -> FrameSummary:
    """The frame that shows these findings best. Fluid, which threatens sight, comes first."""
    codes = FLUID.intersection(findings) or set(findings)

    def evidence(frame: FrameSummary) -> tuple[float, bool]:
        strength = max((frame.findings.get(code, 0) for code in codes), default=0)
        return strength * (FOVEAL_PREFERENCE if frame is graded else 1), frame is graded

    return max(frames, key=evidence)


def describe_finding(code: FindingCode, frames: Frames, maps: Maps | None) -> Finding:
    """A finding as these frames show it."""
    worst = max(frames, key=lambda frame: frame.findings.get(code, 0))
    area_px = worst.signs[code].area_px if code in worst.signs else None
    axial_um, lateral_um = worst.info.axial_um, worst.info.lateral_um
    distances = [um for frame in frames if (um := _from_fovea_um(code, frame, maps)) is not None]
    return Finding(
        code=code,
        centre_involving=min(distances) <= CENTRE_RADIUS_UM if distances else None,
        frames=sorted(frame.info.frame for frame in frames),
        area_px=area_px and round(area_px),
        area_mm2=round(area_px * axial_um * lateral_um / 1e6, 4)
        if area_px and axial_um and lateral_um
        else None,
    )


def _too_little_read(frames: Frames, graded: FrameSummary) -> bool:
    unread = sum(frame.unread for frame in frames)
    lost_centre = unread > 0 and graded.fovea_offset_um > CENTRE_RADIUS_UM
    return lost_centre or unread > MAX_UNREAD_SHARE * len(frames)


def _frames_to_grade(frames: Frames, foveal: FrameSummary) -> list[FrameSummary]:
    """A raster has one frame through the fovea; a radial set, or a few pages, are all graded."""
    gradable = [frame for frame in frames if frame.gradable]
    through = sum(bool(frame.info.through_fovea) for frame in gradable)
    if not gradable or 2 * through < len(gradable):
        return [foveal] if gradable else []
    return gradable[:: math.ceil(len(gradable) / MAX_GRADED_FRAMES)]


def _from_fovea_um(code: FindingCode, frame: FrameSummary, maps: Maps | None) -> float | None:
    """By the raster's geometry if it is known, and else by the frame's own look."""
    if code is FindingCode.MACULAR_HOLE:
        return 0
    if code not in frame.signs:
        return None
    columns = frame.signs[code].columns
    if maps:
        x_um, y_um = maps.from_pit_um(frame, columns)
    elif frame.info.fovea_column is None:
        return None
    else:
        x_um = (columns + frame.left - frame.info.fovea_column) * frame.column_um
        y_um = frame.fovea_offset_um
    return float(np.hypot(x_um, y_um).min(initial=np.inf))
