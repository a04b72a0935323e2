"""One verdict and one list of findings, from all the frames of an eye.

The classifier grades frames through the fovea. Any other frame counts by plain disease alone, or a
hundred healthy frames would add up to a false referral.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from octdr.anatomy import CENTRE_RADIUS_UM
from octdr.classification import Classifier, Verdict
from octdr.classification.classifier import is_obscured
from octdr.classification.features import sign_sizes
from octdr.findings import DOUBT, FLUID
from octdr.pipeline.analysis import Measurements
from octdr.pipeline.thickness_map import Maps
from octdr.pipeline.volume import FrameSummary
from octdr.result import Finding, FindingCode, Outcome

MAX_GRADED_FRAMES = 9
DISSENT = 3
"""Of several frames through the fovea, one in this many is enough to refer the eye."""
MAX_UNREAD_SHARE = 1 / 3
FOVEAL_PREFERENCE = 3.0
"""An outer frame explains the verdict if its finding is this many times the graded frame's."""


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
    frames: Sequence[FrameSummary],
    foveal: FrameSummary,
    measure: Callable[[int], Measurements],
) -> Judgement | None:
    """None if no disease is seen, and too little could be read to call the eye healthy."""
    measured = cache(measure)

    def own_findings(frame: FrameSummary) -> dict[FindingCode, float]:
        sizes = sign_sizes(measured(frame.info.frame).features)
        return classifier.limits.exceeded(sizes, doubt=False)

    def health(frame: FrameSummary) -> tuple[bool, float]:
        verdict = classifier.judge(measured(frame.info.frame).features, own_findings(frame))
        return verdict.outcome is Outcome.NO_DR, -verdict.margin

    candidates = _frames_to_grade(frames, foveal)
    ranked = sorted(candidates, key=health) if len(candidates) > 1 else candidates
    graded = ranked[(len(ranked) - 1) // DISSENT] if ranked else foveal
    findings = own_findings(graded) if ranked else {}
    findings |= _plain_disease(frames)
    if not ranked and not findings:
        return None

    def evidence(frame: FrameSummary) -> tuple[float, bool]:
        codes = FLUID.intersection(findings) or findings  # Fluid threatens sight soonest.
        strength = max((frame.findings.get(code, 0) for code in codes), default=0)
        return strength * (FOVEAL_PREFERENCE if frame is graded else 1), frame is graded

    worst = max(frames, key=evidence)
    measurements = measured(worst.info.frame)
    seen_on = {
        code: [frame for frame in frames if code in frame.findings] or [graded]
        for code in sorted(findings, key=lambda code: -findings[code])
    }
    verdict = classifier.judge(measurements.features, findings)
    if verdict.outcome is Outcome.NO_DR and _too_little_read(frames, graded):
        return None
    if is_obscured(measurements.features, verdict):
        return None
    return Judgement(worst, measurements, verdict, seen_on)


def describe_finding(
    code: FindingCode, frames: Sequence[FrameSummary], maps: Maps | None
) -> Finding:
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


def _plain_disease(frames: Sequence[FrameSummary]) -> dict[FindingCode, float]:
    """The signs that refer the eye from any frame, each at its largest.

    Fluid needs no margin of doubt at the centre, where it matters most. Elsewhere the fluid of
    two neighbouring frames adds up. An elevation that large must show in two, since a jerk of the
    eye bends one frame into the same shape.
    """
    plain = {}
    for code in FindingCode:
        multiples = np.array([frame.findings.get(code, 0) for frame in frames])
        sure = multiples.max() >= DOUBT
        if code in FLUID:
            central = [f.gradable and f.fovea_offset_um <= CENTRE_RADIUS_UM for f in frames]
            sure |= multiples[central].any() or (multiples[1:] + multiples[:-1] >= DOUBT).any()
        elif code is FindingCode.RPE_ELEVATION and len(frames) > 2:
            sure &= np.minimum(multiples[1:], multiples[:-1]).max() >= 1
        if sure:
            plain[code] = float(multiples.max())
    return plain


def _too_little_read(frames: Sequence[FrameSummary], graded: FrameSummary) -> bool:
    unread = sum(not frame.readable for frame in frames)
    lost_centre = unread > 0 and graded.fovea_offset_um > CENTRE_RADIUS_UM
    return lost_centre or unread > MAX_UNREAD_SHARE * len(frames)


def _frames_to_grade(frames: Sequence[FrameSummary], foveal: FrameSummary) -> list[FrameSummary]:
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
        x_um = (columns + frame.left - frame.info.fovea_column) * frame.lateral_um
        y_um = frame.fovea_offset_um
    return float(np.hypot(x_um, y_um).min(initial=np.inf))
