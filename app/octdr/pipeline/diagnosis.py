"""Reads a file, analyses each frame, and reaches one verdict on the eye."""

import math
from collections.abc import Callable
from functools import lru_cache
from uuid import uuid4

from octdr.bundle import Bundle
from octdr.options import Include, Options, SegmenterName
from octdr.pipeline.analysis import NO_OPTIONS, Analyser, FrameAnalysis, FrameSummary
from octdr.pipeline.examination import Examination, Preview, as_tracing
from octdr.pipeline.judgement import (
    Judgement,
    describe_finding,
    explaining_frame,
    foveal_frame,
    judge_eye,
    plain_disease,
    unread_note,
)
from octdr.pipeline.privacy import preview
from octdr.pipeline.thickness_map import Maps, map_thickness, no_map
from octdr.reading import Recording, open_recording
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
        analysed = self._analyses(recording, options)
        asked = None if options.frame is None else analysed(options.frame)
        frames, previews = [], {}
        preview_step = math.ceil(recording.frames / MAX_PREVIEWS)
        for place, frame in enumerate(recording.order()):
            frames.append(summary := FrameSummary.of(analysed(frame), self._classifier.limits))
            if Include.FRAMES in options.include and recording.frames > 1:
                jpeg = None if place % preview_step else preview(analysed(frame))
                previews[frame] = Preview(jpeg, analysed(frame).outlines(summary.findings))

        foveal = foveal_frame(frames)
        mapped = map_thickness(recording, frames, foveal)
        maps = mapped if isinstance(mapped, Maps) else None
        judged = judge_eye(
            self._classifier, frames, foveal, lambda frame: self._analyser.measure(analysed(frame))
        )
        judgement = judged if isinstance(judged, Judgement) else None
        explaining, seen_on = (judgement.frame, judgement.seen_on) if judgement else (foveal, {})
        shown = asked or analysed(explaining.info.frame)
        assessed = (foveal if foveal.gradable else explaining).quality
        notes = list(shown.scan.notes)
        if Include.THICKNESS_MAP in options.include:
            notes += _map_notes(mapped, foveal)
        if judgement:  # Where plain disease is referred despite a problem, that becomes a note.
            unread = unread_note(frames) if len(frames) > 1 else []
            notes += unread + assessed.notes + assessed.problems
        problems = [] if isinstance(judged, Judgement) else judged
        px, um = _central_thickness(maps, explaining, foveal) if judgement else (None, None)
        return Examination(
            id=id or str(uuid4()),
            model=self.bundle.info,
            threshold=self._classifier.threshold,
            include=options.include,
            frames=sorted(frames, key=lambda frame: frame.info.frame),
            shown=shown,
            judgement=judgement,
            findings=[describe_finding(code, seen, maps) for code, seen in seen_on.items()],
            quality=Quality(score=assessed.score, problems=problems, notes=notes),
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
        """Of the frame asked for, or else of the one that best shows any findings or the pit."""
        recording, limits = open_recording(data), self._classifier.limits
        analysed, frame = self._analyses(recording, options), options.frame or 0
        if options.frame is None and recording.frames > 1:
            frames = [FrameSummary.of(analysed(each), limits) for each in recording.order()]
            foveal = foveal_frame(frames)
            codes = plain_disease(frames) | (foveal.findings if foveal.gradable else {})
            frame = explaining_frame(frames, foveal, codes).info.frame
        analysis = analysed(frame)
        boundaries = analysis.segmentation.boundaries
        if segmenter is SegmenterName.ATLAS:
            boundaries = self.bundle.atlas_segmenter.boundaries(analysis.scan.pixels)
        findings = limits.exceeded(analysis.sizes, doubt=False)
        return as_tracing(analysis.scan, boundaries, analysis.outlines(findings))

    def _analyses(self, recording: Recording, options: Options) -> Callable[[int], FrameAnalysis]:
        return lru_cache(KEPT_FRAMES)(
            lambda frame: self._analyser.analyse(recording.scan(frame), options)
        )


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
        um = maps.subfields("R").centre  # It is the same whichever eye this is.
        return um and um / foveal.info.axial_um, um
    frame = explaining if explaining.central_thickness_px else foveal
    rows, axial_um = frame.central_thickness_px, frame.info.axial_um
    return rows, rows * axial_um if rows and axial_um else None
