"""Reads a file, analyses each frame, and reaches one verdict on the eye."""

import math
from functools import lru_cache
from uuid import uuid4

from octdr.bundle import Bundle
from octdr.options import Include, Options, SegmenterName
from octdr.pipeline import presentation, volume
from octdr.pipeline.analysis import NO_OPTIONS, OBSCURED, Analyser, FrameAnalysis
from octdr.pipeline.examination import Examination, Preview
from octdr.pipeline.judgement import describe_finding, judge_eye
from octdr.pipeline.thickness_map import Maps, map_thickness, no_map
from octdr.pipeline.volume import FrameSummary
from octdr.reading import open_recording
from octdr.result import Quality, QualityIssue, Result, Tracing

KEPT_FRAMES = 3
"""Any other frame that is needed whole is analysed again, so memory does not grow with a volume."""
MAX_PREVIEWS = 128


class Pipeline:
    """Raises `InputError` for a file or options that it cannot use."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self._classifier = bundle, bundle.classifier
        self._analyser = Analyser(bundle, self._classifier.marker_version)

    def diagnose(self, data: bytes, options: Options = NO_OPTIONS, id: str | None = None) -> Result:
        return self.examine(data, options, id).result

    def examine(
        self, data: bytes, options: Options = NO_OPTIONS, id: str | None = None
    ) -> Examination:
        recording = open_recording(data)
        analysed = lru_cache(KEPT_FRAMES)(
            lambda frame: self._analyser.analyse(recording.scan(frame), options)
        )
        asked = None if options.frame is None else analysed(options.frame)
        frames, previews = [], {}
        preview_step = math.ceil(recording.frames / MAX_PREVIEWS)
        for place, frame in enumerate(recording.order()):
            frames.append(summary := FrameSummary.of(analysed(frame), self._classifier.limits))
            if Include.FRAMES in options.include and recording.frames > 1:
                jpeg = None if place % preview_step else presentation.preview(analysed(frame))
                previews[frame] = Preview(jpeg, analysed(frame).outlines(summary.findings))

        foveal = volume.foveal_frame(frames)
        mapped = map_thickness(recording, frames, foveal)
        maps = mapped if isinstance(mapped, Maps) else None
        judgement = judge_eye(
            self._classifier, frames, foveal, lambda frame: self._analyser.measure(analysed(frame))
        )
        explaining, seen_on = (judgement.frame, judgement.seen_on) if judgement else (foveal, {})
        shown = asked or analysed(explaining.info.frame)
        reference = foveal if foveal.gradable else explaining
        notes = list(shown.scan.notes)
        px, um = _central_thickness(maps, explaining, foveal) if judgement else (None, None)
        if Include.THICKNESS_MAP in options.include:
            notes += _map_notes(mapped, foveal)
        return Examination(
            id=id or str(uuid4()),
            model=self.bundle.info,
            threshold=self._classifier.threshold,
            include=options.include,
            frames=sorted(frames, key=lambda frame: frame.info.frame),
            shown=shown,
            judgement=judgement,
            findings=[describe_finding(code, seen, maps) for code, seen in seen_on.items()],
            quality=_quality(analysed(reference.info.frame), frames, judgement is not None, notes),
            central_thickness_px=px and round(px, 1),
            central_thickness_um=um and round(um, 1),
            maps=maps,
            previews=previews,
        )

    def segment(
        self,
        data: bytes,
        options: Options = NO_OPTIONS,
        segmenter: SegmenterName = SegmenterName.NETWORK,
    ) -> Tracing:
        recording = open_recording(data)
        if options.frame is None and recording.frames > 1:
            analysis = self.examine(data, options).shown
        else:
            analysis = self._analyser.analyse(recording.scan(options.frame or 0), options)
        boundaries = analysis.segmentation.boundaries
        if segmenter is SegmenterName.ATLAS:
            boundaries = self.bundle.atlas_segmenter.boundaries(analysis.scan.pixels)
        findings = self._classifier.limits.exceeded(analysis.sizes, doubt=False)
        return presentation.as_tracing(analysis.scan, boundaries, analysis.outlines(findings))


def _quality(
    analysis: FrameAnalysis, frames: list[FrameSummary], judged: bool, notes: list[QualityIssue]
) -> Quality:
    """Where plain disease is referred despite a problem, the problem becomes a note."""
    score, problems = analysis.quality.score, analysis.quality.problems
    unread = volume.unread_note(frames) if len(frames) > 1 else []
    if judged:
        notes = notes + unread + analysis.quality.notes + problems
        return Quality(score=score, problems=[], notes=notes)
    return Quality(score=score, problems=problems or unread or [OBSCURED], notes=notes)


def _map_notes(mapped: Maps | QualityIssue, foveal: FrameSummary) -> list[QualityIssue]:
    if isinstance(mapped, QualityIssue):
        return [mapped]
    need = "the eye, to tell nasal from temporal. Send `laterality`"
    return [] if foveal.info.laterality else [no_map(need)]


def _central_thickness(
    maps: Maps | None, explaining: FrameSummary, foveal: FrameSummary
) -> tuple[float | None, float | None]:
    """In pixels and in µm, both of one frame's scale."""
    if maps and foveal.info.axial_um:
        um = maps.central_um
        return um and um / foveal.info.axial_um, um
    frame = explaining if explaining.central_thickness_px else foveal
    rows, axial_um = frame.central_thickness_px, frame.info.axial_um
    return rows, rows * axial_um if rows and axial_um else None
