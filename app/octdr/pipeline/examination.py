"""The one record of an examined eye. Every output is a view of it."""

from dataclasses import dataclass, field
from functools import cached_property

from octdr.arrays import Floats, Pixels
from octdr.findings import FLUID, Outlines
from octdr.options import Include
from octdr.pipeline.analysis import FrameAnalysis
from octdr.pipeline.judgement import Judgement
from octdr.pipeline.privacy import without_text
from octdr.pipeline.thickness_map import Maps
from octdr.pipeline.volume import FrameSummary
from octdr.result import Finding, FindingCode, ModelInfo, Outcome, Priority, Quality, Result
from octdr.scan import Scan


@dataclass(frozen=True)
class Preview:
    """A frame as it is shown while scrolling through a volume."""

    jpeg: bytes | None = field(repr=False)
    lesions: Outlines


@dataclass(frozen=True)
class Examination:
    id: str
    model: ModelInfo
    threshold: float
    include: frozenset[Include]
    frames: list[FrameSummary] = field(repr=False)
    """In the order stored."""
    shown: FrameAnalysis = field(repr=False)
    """The frame that was asked for, or else the one that best explains the verdict."""
    judgement: Judgement | None = field(repr=False)
    """None if the eye is ungradable."""
    findings: list[Finding]
    quality: Quality
    central_thickness_px: float | None
    central_thickness_um: float | None
    maps: Maps | None = field(repr=False)
    previews: dict[int, Preview] = field(repr=False)
    """With `include=frames`."""

    @property
    def scan(self) -> Scan:
        return self.shown.scan

    @property
    def outcome(self) -> Outcome:
        return self.judgement.verdict.outcome if self.judgement else Outcome.UNGRADABLE

    @property
    def priority(self) -> Priority | None:
        if self.outcome in (Outcome.NO_DR, Outcome.UNGRADABLE):
            return None
        urgent = any(
            finding.code is FindingCode.MACULAR_HOLE
            or (finding.code in FLUID and finding.centre_involving)
            for finding in self.findings
        )
        return Priority.HIGH if urgent else Priority.NORMAL

    @cached_property
    def picture(self) -> Pixels:
        """The shown B-scan, fit to be passed on: text burned in around the retina is gone."""
        return without_text(self.scan.pixels, self.shown.segmentation.boundaries)

    @cached_property
    def boundaries(self) -> Floats:
        """(13, columns of `picture`), in its rows; NaN where there is no retina."""
        return self.shown.segmentation.boundaries.rows_over(self.scan.pixels)

    @cached_property
    def lesions(self) -> Outlines:
        frame = self.scan.info.frame
        return self.shown.outlines([each.code for each in self.findings if frame in each.frames])

    @cached_property
    def result(self) -> Result:
        from octdr.pipeline.presentation import as_result  # It reads this class.

        return as_result(self)
