"""Signs of disease on one traced frame, and the sizes from which they count as findings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from octdr.anatomy import CENTRE_RADIUS_UM, NORMAL_UM, Boundary, ColumnKind, Lesion
from octdr.arrays import Floats
from octdr.result import FindingCode
from octdr.segmentation.curves import resample
from octdr.segmentation.tracer import Segmentation
from octdr.segmentation.window import Window

OUTLINED = {
    FindingCode.INTRARETINAL_FLUID: (Lesion.CYST, Boundary.ILM, Boundary.ONL_ELM),
    FindingCode.SUBRETINAL_FLUID: (Lesion.SUBRETINAL_FLUID, Boundary.ONL_ELM, Boundary.BM),
    FindingCode.HYPERREFLECTIVE_FOCI: (Lesion.FOCUS, Boundary.GCL_IPL, Boundary.ONL_ELM),
    FindingCode.RPE_ELEVATION: (Lesion.DEPOSIT, Boundary.ELM_MZ, Boundary.BM),
}
"""The tracer's map for each, and the boundaries between which it can lie."""
FLUID = {FindingCode.INTRARETINAL_FLUID, FindingCode.SUBRETINAL_FLUID}
LIMIT_RANGES = {
    FindingCode.INTRARETINAL_FLUID: (0.002, 0.01),
    FindingCode.SUBRETINAL_FLUID: (0.006, 0.02),
    FindingCode.HYPERREFLECTIVE_FOCI: (0.008, 0.025),
    FindingCode.RPE_ELEVATION: (0.008, 0.3),
    FindingCode.THICKENING: (0.22, 0.3),
    FindingCode.EPIRETINAL_MEMBRANE: (0.5, 0.95),
    FindingCode.MACULAR_HOLE: (0.5, 0.95),
}
"""Healthy scans set each limit within its range, so no training data can hide plain disease.
The last two are of the image network's probabilities."""
DOUBT = 2.5
"""A sign on a frame of poor quality must pass its limit this many times over."""
DEPOSIT_RADIUS_UM = 3000.0
"""Farther from the fovea, a steep myopic wall or the disc's rim passes for an RPE elevation."""
MIN_HEIGHT_CELLS = 2
"""A lesion is present in a column from this height on."""
SCALE_AGREEMENT = 1.2
"""A stated pixel size judges thickness if it is within this factor of the anatomy's."""
DISC_CLEARANCE_UM = 1500.0
"""Nerve fibres thicken a healthy retina this near to the disc."""
OUTLINE_ZOOM = 3

Outlines = list[tuple[FindingCode, Floats]]
"""Closed curves, each (points, 2), as columns and rows of a B-scan's own pixels."""


@dataclass(frozen=True)
class Sign:
    code: FindingCode
    size: float
    """An outlined lesion's area in mm² as told from the anatomy, or thickening's share above
    normal. It is compared with a limit, and never reported."""
    columns: Floats = field(repr=False)
    """The B-scan's columns in which it lies."""
    area_px: float | None = None


@dataclass(frozen=True)
class Limits:
    codes: list[str]
    sizes: Floats

    @classmethod
    def highest(cls) -> "Limits":
        return cls(list(LIMIT_RANGES), np.array([high for _, high in LIMIT_RANGES.values()]))

    def exceeded(self, sizes: Mapping[FindingCode, float], doubt: bool) -> dict[FindingCode, float]:
        """The findings among these signs, each as a multiple of its limit."""
        limits = dict(zip(self.codes, self.sizes.tolist(), strict=True))
        multiples = {code: size / limits.get(code, np.inf) for code, size in sizes.items()}
        least = DOUBT if doubt else 1
        return {code: times for code, times in multiples.items() if times >= least}


def find_signs(segmentation: Segmentation, stated_axial_um: float | None) -> list[Sign]:
    """Needs at least a millimetre of traced retina."""
    boundaries, overview = segmentation.boundaries, segmentation.overview
    cell_px = boundaries.column_step * segmentation.window.row_step
    signs = [_thickening(segmentation, stated_axial_um)]
    for code in OUTLINED:
        heights = np.zeros(len(boundaries.columns))
        if (lesion := _lesion_map(segmentation, code)) is not None:
            heights = (lesion > 0.5).sum(axis=1, dtype=np.uint16)
        area_px = float(heights.sum() * cell_px)
        area_mm2 = area_px * overview.estimated_axial_um * overview.estimated_lateral_um / 1e6
        signs.append(Sign(code, area_mm2, boundaries.columns[heights >= MIN_HEIGHT_CELLS], area_px))
    return signs


def outlines(segmentation: Segmentation, codes: Iterable[FindingCode]) -> Outlines:
    """Around each of these findings that has an outline."""
    return [
        (code, curve)
        for code in codes
        if code in OUTLINED and (lesion := _lesion_map(segmentation, code)) is not None
        for curve in _curves(lesion, segmentation.window)
    ]


def _curves(lesion: Floats, window: Window) -> list[Floats]:
    fine = cv2.resize(lesion, None, None, OUTLINE_ZOOM, OUTLINE_ZOOM)
    contours, _ = cv2.findContours(
        (fine > 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    curves = []
    edges = np.array([window.paired_columns, window.to_image(np.zeros(1))])
    for contour in contours:
        if len(points := cv2.approxPolyDP(contour, 0.7, closed=True)[:, 0]) >= 3:
            depth, across = (points.T + 0.5) / OUTLINE_ZOOM - 0.5
            columns, tops = resample(edges, across)
            curves.append(np.column_stack([columns, tops + depth * window.row_step]))
    return curves


def _lesion_map(segmentation: Segmentation, code: FindingCode) -> Floats | None:
    """(traced columns, strip rows): the probability, where that kind can lie. None if it is low."""
    kind, *home = OUTLINED[code]
    # The dashes of a drawn line look like foci.
    dashes = kind is Lesion.FOCUS and segmentation.has_overlay
    if dashes or (lesion := segmentation.lesions[kind]).max() <= 0.5:
        return None
    rows = segmentation.window.from_image(segmentation.boundaries.rows[home])
    top, bottom = rows.astype(np.float32)[..., None]
    depths = np.arange(lesion.shape[1], dtype=np.float32)
    inside = (depths > top) & (depths < bottom)
    if kind is Lesion.DEPOSIT:
        inside &= (np.abs(segmentation.x_um) <= DEPOSIT_RADIUS_UM)[:, None]
    return np.asarray(lesion * inside)


def _thickening(segmentation: Segmentation, stated_axial_um: float | None) -> Sign:
    """The thickest millimetre against the inner ring, where a healthy macula is thickest, and
    the central millimetre against the central subfield.
    """
    boundaries, overview = segmentation.boundaries, segmentation.overview
    axial_um = overview.estimated_axial_um
    if stated_axial_um and abs(np.log(stated_axial_um / axial_um)) < np.log(SCALE_AGREEMENT):
        axial_um = stated_axial_um
    thickness_um = (boundaries.rows[Boundary.BM] - boundaries.rows[Boundary.ILM]) * axial_um
    count = max(
        round(2 * CENTRE_RADIUS_UM / (boundaries.column_step * overview.estimated_lateral_um)), 1
    )
    running_um = np.convolve(np.fmax(thickness_um, 0), np.ones(count) / count, "same")
    central = np.hypot(segmentation.x_um, overview.fovea_offset_um) < CENTRE_RADIUS_UM / 4
    excess = running_um / np.where(central, NORMAL_UM["centre"][0], NORMAL_UM["inner"][0]) - 1
    disc = overview.columns[overview.kinds[ColumnKind.DISC] > 0.5]
    from_disc = np.abs(boundaries.columns[:, None] - disc).min(axis=1, initial=np.inf)
    excess[from_disc * overview.estimated_lateral_um < DISC_CLEARANCE_UM] = 0
    thick = excess >= LIMIT_RANGES[FindingCode.THICKENING][0]
    return Sign(FindingCode.THICKENING, max(float(excess.max()), 0), boundaries.columns[thick])
