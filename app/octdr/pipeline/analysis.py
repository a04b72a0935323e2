"""Everything that is found in one frame. Training, evaluation and serving all come through here."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from scipy.special import expit

from octdr.anatomy import CENTRE_RADIUS_UM, THICKEST_INNER_UM, Boundary
from octdr.bundle import Bundle
from octdr.classification import features as blocks
from octdr.classification.features import Features
from octdr.errors import LateralityConflictError
from octdr.findings import Limits, Outlines, Sign, find_signs, outlines
from octdr.markers import MARKER_VERSION, Macula, Markers, measure
from octdr.markers.appearance import Output
from octdr.options import Options
from octdr.reading.pictures.cleaning import MARKS_REMOVED
from octdr.result import FindingCode, QualityIssue, ScanInfo
from octdr.scan import Scan
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.quality import OBSCURED, Assessment, assess
from octdr.segmentation.tracer import Segmentation

NO_OPTIONS = Options()
READABLE_DESPITE = {"several_b_scans"}
"""The problems of an image that leave plain disease to be seen in it."""
MIN_CENTRAL_SHARE = 0.8
PIT_HALF_WIDTH_UM = 100.0
INNER_UM_PER_OFFSET_UM = 0.1
"""In the search for the pit, the weight of the locator's estimate of how far away it is."""
POSSIBLE_UM = {"axial_um": (0.3, 40.0), "lateral_um": (0.5, 120.0)}
"""Any scanner's pixels, resized to any usable size, lie within these."""
TOLERANCE = {"axial_um": 1.6, "lateral_um": 2.3}
"""The factor by which a stated size may differ from the anatomy's: about three times its error."""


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

    def outlines(self, codes: Iterable[FindingCode]) -> Outlines:
        return outlines(self.segmentation, codes)


@dataclass(frozen=True)
class FrameSummary:
    """What is kept of every frame of a recording. It is far smaller than the frame's pixels."""

    info: ScanInfo
    quality: Assessment
    findings: dict[FindingCode, float]
    """The signs that pass their limits, each as a multiple of it."""
    signs: dict[FindingCode, Sign]
    column_um: float
    """For telling what is central: the stated `lateral_um`, or else the locator's estimate."""
    pit_cost: float
    """Lower nearer to the pit."""
    fovea_offset_um: float
    central_thickness_px: float | None
    boundaries: Boundaries = field(repr=False)

    @classmethod
    def of(cls, analysis: FrameAnalysis, limits: Limits) -> "FrameSummary":
        traced, quality, info = analysis.segmentation, analysis.quality, analysis.scan.info
        findings = limits.exceeded(analysis.sizes, doubt=False)
        column_um = info.lateral_um or traced.overview.estimated_lateral_um
        has_fovea = quality.readable and quality.through_fovea is not None
        through_pit = has_fovea and quality.through_fovea
        curves = (traced.boundaries.rows, traced.boundaries.confidence)
        return cls(
            info=info,
            quality=quality,
            findings=findings,
            signs={code: analysis.signs[code] for code in findings},
            column_um=column_um,
            pit_cost=_pit_cost(traced) if has_fovea else np.inf,
            fovea_offset_um=traced.overview.fovea_offset_um,
            central_thickness_px=_central_thickness_px(traced, column_um) if through_pit else None,
            boundaries=Boundaries(traced.boundaries.columns, *(c.astype("f4") for c in curves)),
        )

    @property
    def gradable(self) -> bool:
        return not self.quality.problems

    @property
    def readable(self) -> bool:
        return self.quality.readable

    @property
    def unread(self) -> bool:
        """Disease in it could be missed."""
        return not self.readable or OBSCURED in self.quality.problems

    @property
    def left(self) -> int:
        """The column of the uploaded image at which the B-scan starts."""
        return self.info.origin[0]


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
        segmentation = self._segment(scan)
        scan, quality = _with_stated_facts(scan, options, segmentation), assess(segmentation)
        if segmentation.cleaned is not None and MARKS_REMOVED not in scan.notes:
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

    def _segment(self, scan: Scan) -> Segmentation:
        """A format 1 bundle's tracer follows drawn lines, so the shipped one removes them first."""
        segmenter = self.bundle.network_segmenter
        if self.marker_version > 1:
            return segmenter.segment(scan.pixels, scan.inpainted)
        screened = _shipped().network_segmenter.segment(scan.pixels, scan.inpainted)
        pixels = scan.pixels if screened.cleaned is None else screened.cleaned
        traced = segmenter.segment(pixels, scan.inpainted)
        return replace(traced, hidden=screened.hidden, cleaned=screened.cleaned)

    def measure(self, analysis: FrameAnalysis, member: int | None = None) -> Measurements:
        """Of a readable frame, around the likeliest place for its fovea.

        `member` picks one member of the image network, in place of the served one.
        """
        macula = Macula.of(analysis.segmentation, self.marker_version)
        markers, numbers = measure(macula), dict[str, float](**analysis.sizes)
        numbers[blocks.BIAS] = analysis.segmentation.hidden.bias
        if network := self.bundle.appearance_network:
            logits = network(macula, member)
            numbers |= {
                blocks.APPEARANCE_DR: logits[Output.DR] - logits[Output.NO_DR],
                blocks.APPEARANCE_OTHER: logits[Output.OTHER] - logits[Output.NO_DR],
                FindingCode.EPIRETINAL_MEMBRANE: expit(logits[Output.EPIRETINAL_MEMBRANE]),
                FindingCode.MACULAR_HOLE: expit(logits[Output.MACULAR_HOLE]),
            }
        return Measurements(macula, markers, blocks.frame_features(markers, numbers))


@cache
def _shipped() -> Bundle:
    return Bundle.load()


def _pit_cost(traced: Segmentation) -> float:
    """Mostly the thickness from ILM to the base of the INL, which vanishes at the pit."""
    rows = traced.boundaries.rows[:, traced.macular & (np.abs(traced.x_um) < PIT_HALF_WIDTH_UM)]
    inner_um = (rows[Boundary.INL_OPL] - rows[Boundary.ILM]) * traced.overview.estimated_axial_um
    capped_um = min(float(inner_um.mean()), THICKEST_INNER_UM) if rows.size else THICKEST_INNER_UM
    return capped_um + INNER_UM_PER_OFFSET_UM * traced.overview.fovea_offset_um


def _central_thickness_px(traced: Segmentation, column_um: float) -> float | None:
    """Mean ILM to BM over the central millimetre, if enough of that was traced."""
    boundaries = traced.boundaries
    x_um = (boundaries.columns - traced.fovea_column) * column_um
    central = boundaries.present & (np.abs(x_um) <= CENTRE_RADIUS_UM)
    traced_um = central.sum() * boundaries.column_step * column_um
    if traced_um < MIN_CENTRAL_SHARE * 2 * CENTRE_RADIUS_UM:
        return None
    return float((boundaries.rows[Boundary.BM] - boundaries.rows[Boundary.ILM])[central].mean())


def _with_stated_facts(scan: Scan, options: Options, segmentation: Segmentation) -> Scan:
    """The caller's pixel sizes replace the file's. One that does not fit the anatomy becomes a
    note, and null.
    """
    info = scan.info
    if options.laterality and info.laterality not in (None, options.laterality):
        raise LateralityConflictError(
            f"The request says eye {options.laterality}, but the file says {info.laterality}. "
            "Check that this is the right file, and leave `laterality` out."
        )
    requested = _sizes(options)
    from_file = {name: um for name, um in _sizes(info).items() if name not in requested}
    believed: dict[str, float] = {}
    notes = list(scan.notes)
    for source, sizes in (("file", from_file), ("request", requested)):
        # A converter that invents one size has invented both.
        if all(_is_plausible(name, um, segmentation) for name, um in sizes.items()):
            believed |= sizes
        else:
            stated = ", ".join(f"{name} {um:g}" for name, um in sizes.items())
            advice = (
                f"The pixel size in the {source} ({stated}) does not fit this retina, and was not "
                "used. For micrometres, send the true `axial_um` and `lateral_um`."
            )
            notes.append(QualityIssue(code="implausible_spacing", advice=advice))
    in_file = info.scale_source if believed else None
    origin = "request" if believed.keys() & requested.keys() else in_file
    facts = {"laterality": options.laterality or info.laterality, "scale_source": origin}
    update = {**dict.fromkeys(TOLERANCE), **believed, **facts}
    return replace(scan, info=info.model_copy(update=update), notes=tuple(notes))


def _sizes(stated: Options | ScanInfo) -> dict[str, float]:
    return {name: um for name in TOLERANCE if (um := getattr(stated, name))}


def _is_plausible(name: str, um: float, segmentation: Segmentation) -> bool:
    low, high = POSSIBLE_UM[name]
    if segmentation.boundaries.present.any():
        estimate = getattr(segmentation.overview, f"estimated_{name}")
        low, high = estimate / TOLERANCE[name], estimate * TOLERANCE[name]
    return low <= um <= high
