"""Everything that is found in one frame. Training, evaluation and serving all come through here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import expit

from octdr.anatomy import CENTRE_RADIUS_UM, Boundary
from octdr.bundle import Bundle
from octdr.classification import features as blocks
from octdr.classification.features import Features
from octdr.findings import Outlines, Sign, find_signs, outlines
from octdr.markers import MARKER_VERSION, Macula, Markers, measure
from octdr.markers.appearance import Output
from octdr.options import Options
from octdr.pipeline.scale import with_stated_facts
from octdr.reading.pictures.cleaning import MARKS_REMOVED
from octdr.result import FindingCode, QualityIssue
from octdr.scan import Scan
from octdr.segmentation.network import Segmentation
from octdr.segmentation.quality import Assessment, assess

NO_OPTIONS = Options()
OBSCURED = QualityIssue(
    code="obscured",
    advice="Marks drawn on the retina could change the answer. Export the scan without them.",
)
READABLE_DESPITE = {"several_b_scans", OBSCURED.code}
"""The problems of an image that leave plain disease to be seen in it."""
MAX_INPAINTED_SHARE = 0.015
"""A cursor, or lines on the ILM and BM, stay under this and leave the layers in view."""
MIN_CENTRAL_SHARE = 0.8


@dataclass(frozen=True)
class FrameAnalysis:
    scan: Scan
    """With the fovea, and with the stated facts that fit it."""
    segmentation: Segmentation
    quality: Assessment
    signs: dict[FindingCode, Sign]
    """Those that need no more than the tracing. An unreadable frame has none."""

    @property
    def gradable(self) -> bool:
        return not self.quality.problems

    @property
    def sizes(self) -> dict[FindingCode, float]:
        return {code: sign.size for code, sign in self.signs.items()}

    @property
    def lateral_um(self) -> float:
        """For telling what is central: as stated, or else as told from the anatomy."""
        return self.scan.info.lateral_um or self.segmentation.overview.lateral_um

    @property
    def central_thickness_px(self) -> float | None:
        """Mean ILM to BM over the central millimetre, of a readable frame through the pit."""
        if not (self.quality.readable and self.quality.through_fovea):
            return None
        boundaries, lateral_um = self.segmentation.boundaries, self.lateral_um
        x_um = (boundaries.columns - self.segmentation.fovea_column) * lateral_um
        central = boundaries.present & (np.abs(x_um) <= CENTRE_RADIUS_UM)
        traced_um = central.sum() * boundaries.column_step * lateral_um
        if traced_um < MIN_CENTRAL_SHARE * 2 * CENTRE_RADIUS_UM:
            return None
        return float(
            np.mean((boundaries.rows[Boundary.BM] - boundaries.rows[Boundary.ILM])[central])
        )

    @property
    def inpainted_share(self) -> float:
        """Of the pixels between the ILM and BM, and clear of lines on those two."""
        if (inpainted := self.scan.inpainted) is None:
            return 0
        rows = self.segmentation.boundaries.rows_over(inpainted)
        y = np.arange(len(inpainted))[:, None]
        inside = (y > rows[Boundary.ILM] + 3) & (y < rows[Boundary.BM] - 3)
        return float(inpainted[inside].mean()) if inside.any() else 0

    def outlines(self, codes: Iterable[FindingCode]) -> Outlines:
        return outlines(self.segmentation, codes)


@dataclass(frozen=True)
class Measurements:
    macula: Macula
    markers: Markers
    features: Features


@dataclass(frozen=True)
class Analyser:
    bundle: Bundle
    marker_version: int = MARKER_VERSION

    def analyse(self, scan: Scan, options: Options = NO_OPTIONS) -> FrameAnalysis:
        segmentation = self.bundle.network_segmenter.segment(scan.pixels)
        scan, quality = with_stated_facts(scan, options, segmentation), assess(segmentation)
        if self._is_obscured(scan, segmentation):
            scan = replace(scan, problems=(*scan.problems, OBSCURED))
        elif segmentation.has_overlay and MARKS_REMOVED not in scan.notes:
            scan = replace(scan, notes=(*scan.notes, MARKS_REMOVED))
        if scan.problems:  # What the reader saw is the cause of whatever the gate then finds.
            intact = {problem.code for problem in scan.problems} <= READABLE_DESPITE
            readable = quality.readable and intact
            quality = replace(quality, problems=list(scan.problems), readable=readable)
        if quality.through_fovea is not None:
            column = round(segmentation.fovea_column) + scan.origin[0]
            fovea = {"fovea_column": column, "through_fovea": quality.through_fovea}
            scan = replace(scan, info=scan.info.model_copy(update=fovea))
        signs = find_signs(segmentation, scan.info.axial_um) if quality.readable else []
        return FrameAnalysis(scan, segmentation, quality, {sign.code: sign for sign in signs})

    def _is_obscured(self, scan: Scan, segmentation: Segmentation) -> bool:
        """A format 1 bundle's tracer follows drawn lines, and then takes a diseased retina for
        a healthy one. The shipped tracer tells whether there are any.
        """
        if self.marker_version > 1:
            return segmentation.has_overlay and segmentation.overlay_is_dark
        return _shipped().network_segmenter.segment(scan.pixels).has_overlay

    def measure(self, analysis: FrameAnalysis, member: int | None = None) -> Measurements:
        """Of a readable frame, around the likeliest place for its fovea.

        `member` picks one member of the image network, in place of their mean.
        """
        macula = Macula.of(analysis.segmentation, self.marker_version)
        markers, numbers = measure(macula), dict[str, float](**analysis.sizes)
        lined = analysis.inpainted_share > MAX_INPAINTED_SHARE
        numbers[blocks.OVERLAY] = lined or analysis.segmentation.has_overlay
        if network := self.bundle.appearance_network:
            logits = network(macula, member)
            numbers |= {
                blocks.APPEARANCE_DR: logits[Output.DR] - logits[Output.NO_DR],
                blocks.APPEARANCE_OTHER: logits[Output.OTHER] - logits[Output.NO_DR],
                FindingCode.EPIRETINAL_MEMBRANE: expit(logits[Output.EPIRETINAL_MEMBRANE]),
                FindingCode.MACULAR_HOLE: expit(logits[Output.MACULAR_HOLE]),
            }
        named = blocks.marker_blocks(markers) | {n: np.array([v]) for n, v in numbers.items()}
        return Measurements(macula, markers, blocks.as_features(named))


@cache
def _shipped() -> Bundle:
    return Bundle.load()
