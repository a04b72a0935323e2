"""Reads a file, traces it, measures it and classifies it."""

from dataclasses import dataclass
from uuid import uuid4

from octdr.bundle import Bundle
from octdr.options import Include, Options, SegmenterName
from octdr.pipeline import presentation
from octdr.pipeline.analysis import analyse
from octdr.pipeline.frames import choose_frame
from octdr.pipeline.scale import with_stated_facts
from octdr.pipeline.thickness_map import map_thickness
from octdr.reading import open_recording
from octdr.result import Outcome, Quality, QualityIssue, Result, ThicknessMap, Tracing
from octdr.scan import Scan

NO_OPTIONS = Options()


@dataclass(frozen=True)
class Examination:
    """A result with the scan that it is about, for the reports that draw it."""

    scan: Scan
    result: Result


class Pipeline:
    """Raises `InputError` for a file or options that it cannot use."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self._segmenter = bundle.network_segmenter

    def diagnose(self, data: bytes, options: Options = NO_OPTIONS, id: str | None = None) -> Result:
        return self.examine(data, options, id).result

    def examine(
        self, data: bytes, options: Options = NO_OPTIONS, id: str | None = None
    ) -> Examination:
        recording = open_recording(data)
        scan, segmentation = traced = choose_frame(recording, self._segmenter, options.frame)
        analysis = analyse(scan, segmentation)
        scan = with_stated_facts(scan, options, segmentation)
        info = presentation.with_fovea(scan, segmentation)
        markers, classifier = analysis.markers, self.bundle.classifier
        verdict = classifier.judge(markers) if markers else None

        notes, mapped = [*scan.notes, *analysis.notes], None
        if Include.THICKNESS_MAP in options.include:
            foveal = traced if options.frame is None else None
            mapped = map_thickness(recording, self._segmenter, info, foveal)
            notes += [mapped] if isinstance(mapped, QualityIssue) else []
        result = Result(
            id=id or str(uuid4()),
            outcome=verdict.outcome if verdict else Outcome.UNGRADABLE,
            refer=verdict.outcome != Outcome.NO_DR if verdict else None,
            dr_probability=verdict.dr_probability if verdict else None,
            threshold=classifier.threshold,
            grade=verdict.grade if verdict else None,
            layers=presentation.layers(markers, verdict, info),
            quality=Quality(score=analysis.score, problems=analysis.problems, notes=notes),
            scan=info,
            model=self.bundle.info,
            boundaries=presentation.boundary_rows(segmentation.boundaries, scan)
            if Include.BOUNDARIES in options.include
            else None,
            markers=presentation.descriptors(markers)
            if markers and Include.MARKERS in options.include
            else None,
            thickness_map=mapped if isinstance(mapped, ThicknessMap) else None,
            image=presentation.image(scan) if Include.IMAGE in options.include else None,
        )
        return Examination(scan, result)

    def segment(
        self,
        data: bytes,
        options: Options = NO_OPTIONS,
        segmenter: SegmenterName = SegmenterName.NETWORK,
    ) -> Tracing:
        scan, segmentation = choose_frame(open_recording(data), self._segmenter, options.frame)
        scan = with_stated_facts(scan, options, segmentation)
        boundaries = segmentation.boundaries
        if segmenter is SegmenterName.ATLAS:
            boundaries = self.bundle.atlas_segmenter.boundaries(scan.pixels)
        return Tracing(
            boundaries=presentation.boundary_rows(boundaries, scan),
            confidence=presentation.boundary_confidence(boundaries, scan),
            scan=presentation.with_fovea(scan, segmentation),
        )
