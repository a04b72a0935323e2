"""What is kept of every frame of a recording, and which of them passes through the pit."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter1d

from octdr.anatomy import THICKEST_INNER_UM, Boundary
from octdr.findings import Limits, Sign
from octdr.pipeline.analysis import FrameAnalysis
from octdr.result import FindingCode, QualityIssue, ScanInfo
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.quality import Problem

PIT_HALF_WIDTH_UM = 100.0
INNER_UM_PER_OFFSET_UM = 0.1
"""How much the locator's word counts beside the thickness of the inner layers."""
OFF_CENTRE_UM = 40.0
"""Added at a volume's edge, and nothing at its middle: the patient was asked to look there."""
SMOOTHING_SHARE = 1 / 64
"""Of the frames. The pit's floor is flat, so its centre is told from its walls."""
OUTER = {Problem.TOO_LITTLE_MACULA, Problem.DISC_SCAN}
"""Not faults in a frame of a volume, most of whose frames lie away from the fovea."""


@dataclass(frozen=True)
class FrameSummary:
    """Far smaller than the frame's pixels."""

    info: ScanInfo
    problem: str | None
    gradable: bool
    readable: bool
    findings: dict[FindingCode, float]
    """The signs that pass their limits, each as a multiple of it."""
    signs: dict[FindingCode, Sign]
    lateral_um: float
    """As stated, or else as told from the anatomy."""
    pit_cost: float
    fovea_offset_um: float
    central_thickness_px: float | None
    boundaries: Boundaries = field(repr=False)

    @classmethod
    def of(cls, analysis: FrameAnalysis, limits: Limits) -> "FrameSummary":
        findings, traced = limits.exceeded(analysis.sizes, doubt=False), analysis.segmentation
        signs = {code: analysis.signs[code] for code in findings}
        problem = next((issue.code for issue in analysis.quality.problems), None)
        curves = (traced.boundaries.rows, traced.boundaries.confidence)
        return cls(
            info=analysis.scan.info,
            problem=None if analysis.quality.readable and problem in OUTER else problem,
            gradable=analysis.gradable,
            readable=analysis.quality.readable,
            findings=findings,
            signs=signs,
            lateral_um=analysis.lateral_um,
            pit_cost=_pit_cost(analysis),
            fovea_offset_um=traced.overview.fovea_offset_um,
            central_thickness_px=analysis.central_thickness_px,
            boundaries=Boundaries(traced.boundaries.columns, *(c.astype("f4") for c in curves)),
        )

    @property
    def left(self) -> int:
        """The image column of the B-scan's first."""
        return self.info.origin[0]


def foveal_frame(frames: Sequence[FrameSummary]) -> FrameSummary:
    """Of frames in their order across the retina: the gradable one nearest to the pit, if any."""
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


def unread_note(frames: Sequence[FrameSummary]) -> list[QualityIssue]:
    unread = sum(not frame.readable for frame in frames)
    advice = (
        f"{unread} of the {len(frames)} frames could not be read, so disease in them would be "
        "missed. If they are many, or include the centre, scan the eye again."
    )
    return [QualityIssue(code="frames_unread", advice=advice)] if unread else []


def _pit_cost(analysis: FrameAnalysis) -> float:
    """Mostly the thickness from ILM to the base of the INL, which vanishes at the pit."""
    traced = analysis.segmentation
    if not analysis.quality.readable or analysis.quality.through_fovea is None:
        return np.inf
    rows = traced.boundaries.rows[:, traced.macular & (np.abs(traced.x_um) < PIT_HALF_WIDTH_UM)]
    inner_um = (rows[Boundary.INL_OPL] - rows[Boundary.ILM]) * traced.overview.axial_um
    capped_um = min(float(inner_um.mean()), THICKEST_INNER_UM) if rows.size else THICKEST_INNER_UM
    return capped_um + INNER_UM_PER_OFFSET_UM * traced.overview.fovea_offset_um
