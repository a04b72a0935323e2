"""From a traced scan to its markers. Training and serving both come through here."""

from dataclasses import dataclass

from octdr.markers import Markers, measure
from octdr.result import QualityIssue
from octdr.scan import Scan
from octdr.segmentation.network import Segmentation
from octdr.segmentation.quality import assess


@dataclass(frozen=True)
class Analysis:
    score: float
    problems: list[QualityIssue]
    notes: list[QualityIssue]
    markers: Markers | None
    """None exactly when there are problems."""


def analyse(scan: Scan, segmentation: Segmentation) -> Analysis:
    quality = assess(segmentation)
    # What the reader saw is the cause of whatever the segmenter then finds.
    problems = list(scan.problems) or quality.problems
    markers = None if problems else measure(segmentation)
    return Analysis(quality.score, problems, quality.notes, markers)
