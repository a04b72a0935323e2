"""The real scans that the networks learn from, model-labelled where nobody drew on them."""

import logging
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from joblib import Parallel, delayed
from scipy import ndimage

from octdr.anatomy import Boundary, ColumnKind, Lesion
from octdr.arrays import Floats, Ints, Mask, Pixels
from octdr.errors import InputError
from octdr.labelled import UNKNOWN, UNSURE, LabelledScan
from octdr.reading import open_recording
from octdr.segmentation.boundaries import ruler_axial_um
from octdr.segmentation.curves import bridge, smooth
from octdr.segmentation.locator import Overview
from octdr.segmentation.tracer import NetworkSegmenter, Segmentation
from octdr.training.manifest import Diagnosis, Entry
from octdr.training.views import mirrored, resized

logger = logging.getLogger(__name__)

MAX_WIDTH = 768
"""Wider images are shrunk: the networks never see more."""
AGREEMENT_UM = 7.0
FOVEA_AGREEMENT_UM = 150.0
AIM_SHARE = 0.22
"""Scans are aimed at the fovea: it lies within this share of the width from their middle."""
SWOLLEN_UM, SWOLLEN_OFFSET_UM = 420.0, 200.0
"""A retina this thick has lost its pit, so the teacher's distance from the pit is capped."""
MIN_CONFIDENCE = 0.65
MIN_LABELLED_SHARE = 0.2
SURELY_RETINA, PERHAPS_DISC = 0.6, 0.15
"""The locator's probabilities for a column."""
SURELY_LESION = np.array([0.8, 0.8, 0.8, 0.5])[:, None, None]
PERHAPS_LESION = 0.08
HOME = {
    Lesion.CYST: (Boundary.NFL_GCL, Boundary.ONL_ELM),
    Lesion.FOCUS: (Boundary.GCL_IPL, Boundary.ONL_ELM),
    Lesion.SUBRETINAL_FLUID: (Boundary.MZ_EZ, Boundary.IZ_RPE),
    Lesion.DEPOSIT: (Boundary.MZ_EZ, Boundary.BM),
}
BULGE_UM = 5.0
"""Where the RPE rises this far above its surroundings, the teacher may have missed a druse."""
TOP_MARGIN_ROWS = 15
"""An ILM nearer than this to the image's top may be cut off."""
SAME_SCAN_CORRELATION = 0.985


@dataclass(frozen=True)
class RealScans:
    drawn: list[LabelledScan]
    healthy: list[LabelledScan]
    """Model-labelled, but known to hold no lesion."""
    others: list[LabelledScan]


def real_scans(
    drawn: list[LabelledScan],
    entries: list[Entry],
    held_out: list[Pixels],
    teacher: NetworkSegmenter,
) -> RealScans:
    """No copy of a `held_out` image is used: public sets reuse each other's."""
    prints = np.array([_fingerprint(image) for image in held_out]).reshape(-1, 64 * 64)

    def label(entry: Entry) -> LabelledScan | None:
        pixels = _read(entry.path)
        if pixels is None or (prints @ _fingerprint(pixels) > SAME_SCAN_CORRELATION).any():
            return None
        return model_label(pixels, teacher, is_negative(entry))

    labelled = Parallel(-1, prefer="threads")(delayed(label)(entry) for entry in entries)
    scans = RealScans([with_lesions(scan, teacher) for scan in drawn], [], [])
    for entry, scan in zip(entries, labelled, strict=True):
        if scan:
            (scans.healthy if is_negative(entry) else scans.others).append(scan)
    logger.info(
        "Model-labelled %d healthy and %d other scans, of %d",
        *(len(kind) for kind in (scans.healthy, scans.others, entries)),
    )
    return scans


def is_negative(entry: Entry) -> bool:
    """Half of the healthy patients teach what is no lesion. The rest can then test it."""
    return entry.diagnosis is Diagnosis.NO_DR and zlib.crc32(entry.patient.encode()) % 2 == 0


def model_label(
    pixels: Pixels, teacher: NetworkSegmenter, healthy: bool = False
) -> LabelledScan | None:
    """Keep what the teacher says alike, and confidently, of a scan and of its mirror image."""
    pixels = resized(pixels, min(MAX_WIDTH / pixels.shape[1], 1), 1)
    columns = np.arange(pixels.shape[1], dtype=float)
    plain, mirror = teacher.segment(pixels), teacher.segment(mirrored(pixels))
    one, other = plain.boundaries.at(columns), mirror.boundaries.at(columns[::-1])
    sure = np.minimum(one.confidence, other.confidence) > MIN_CONFIDENCE
    sure &= np.abs(one.rows - other.rows) * plain.overview.estimated_axial_um < AGREEMENT_UM
    if sure[[Boundary.ILM, Boundary.BM]].mean(axis=1).min() < MIN_LABELLED_SHARE:
        return None
    rows, kinds = (one.rows + other.rows) / 2, _column_kinds(plain, mirror, sure)
    maps, raised = _lesion_maps(plain, mirror, pixels.shape), _raised(rows, plain.overview)
    # A lesion under a level RPE is a thin choroid, and the teacher's BM is then the sclera.
    under_retina = maps[:, [Lesion.SUBRETINAL_FLUID, Lesion.DEPOSIT]].max(axis=(0, 2))
    mistaken = (under_retina[0] > 0.5) & healthy | (under_retina[1] > 0.3) & (healthy | ~raised)
    sure[Boundary.NFL_GCL :, mistaken] = False
    scan = LabelledScan(
        pixels=pixels,
        boundaries=np.where(sure & (kinds == ColumnKind.RETINA), rows, np.nan),
        column_kinds=kinds,
        lesions=np.zeros_like(pixels),
        axial_um=float(
            np.sqrt(ruler_axial_um(plain.boundaries) * mirror.overview.estimated_axial_um)
        ),
        lateral_um=(plain.overview.estimated_lateral_um + mirror.overview.estimated_lateral_um) / 2,
    )
    if not healthy:
        lesions = _agreed_lesions(maps)
        missed = (lesions == 0) & (_may_hide_lesions(rows, raised, scan) | np.isnan(rows[0]))
        lesions[missed | _misplaced(lesions, rows, sure) | mistaken] = UNSURE
        scan = replace(scan, lesions=lesions)
    return _with_fovea(scan, plain, mirror, rows)


def with_lesions(scan: LabelledScan, teacher: NetworkSegmenter) -> LabelledScan:
    """Keep a drawn fluid mask. The teacher says which fluid it is, and adds the other lesions."""
    if scan.lesions is None:
        return scan
    plain, mirror = teacher.segment(scan.pixels), teacher.segment(mirrored(scan.pixels))
    maps, fluid = _lesion_maps(plain, mirror, scan.pixels.shape), scan.lesions > 0
    pools, count = ndimage.label(fluid)
    lead = (maps[:, Lesion.SUBRETINAL_FLUID] - maps[:, Lesion.CYST]).mean(axis=0)
    subretinal = ndimage.mean(lead, pools, np.arange(count + 1)) > PERHAPS_LESION
    maps[:, [Lesion.CYST, Lesion.SUBRETINAL_FLUID]] = 0
    kind = np.where(subretinal[pools], Lesion.SUBRETINAL_FLUID, Lesion.CYST)
    return replace(scan, lesions=np.where(fluid, 1 + kind, _agreed_lesions(maps)).astype(np.uint8))


def _column_kinds(plain: Segmentation, mirror: Segmentation, sure: Mask) -> Ints:
    columns = np.arange(sure.shape[1], dtype=float)
    seen = np.minimum(_kinds(plain, columns), _kinds(mirror, columns[::-1]))
    # These are upright B-scans: what looks upside down to the teacher is retina with disease.
    retina = seen[ColumnKind.RETINA] + seen[ColumnKind.UPSIDE_DOWN] > SURELY_RETINA
    traced = np.flatnonzero(sure.mean(axis=0) > 0.5)
    between = (columns >= traced.min(initial=len(columns))) & (columns <= traced.max(initial=0))
    inside = np.interp(columns, plain.overview.columns, plain.overview.ilm) > TOP_MARGIN_ROWS
    kinds = np.where(retina | (between & inside), ColumnKind.RETINA, UNKNOWN)
    kinds[seen[ColumnKind.DISC] > PERHAPS_DISC] = UNKNOWN
    kinds[seen[ColumnKind.DISC] > 0.5] = ColumnKind.DISC
    return kinds


def _kinds(segmentation: Segmentation, columns: Floats) -> Floats:
    overview = segmentation.overview
    return np.array([np.interp(columns, overview.columns, kind) for kind in overview.kinds])


def _with_fovea(
    scan: LabelledScan, plain: Segmentation, mirror: Segmentation, rows: Floats
) -> LabelledScan:
    last = scan.pixels.shape[1] - 1
    foveas = np.array([plain.fovea_column, last - mirror.fovea_column])
    offset_um = (plain.overview.fovea_offset_um + mirror.overview.fovea_offset_um) / 2
    if np.nanmax(rows[Boundary.BM] - rows[Boundary.ILM]) * scan.axial_um > SWOLLEN_UM:
        offset_um = min(offset_um, SWOLLEN_OFFSET_UM)
    agreed = np.ptp(foveas) * scan.lateral_um < FOVEA_AGREEMENT_UM
    if agreed and abs(foveas.mean() / last - 0.5) < 1.5 * AIM_SHARE:
        return replace(scan, fovea_column=foveas.mean(), fovea_offset_um=offset_um)
    return replace(
        scan, fovea_column=last / 2, fovea_slack=AIM_SHARE * last, fovea_offset_um=offset_um
    )


def _lesion_maps(plain: Segmentation, mirror: Segmentation, shape: tuple[int, ...]) -> Floats:
    """(2, lesions, *shape): each view's probabilities, in the plain image."""
    one, other = (view.window.maps_to_image(view.lesions, shape) for view in (plain, mirror))
    return np.stack([one, other[..., ::-1]])


def _agreed_lesions(maps: Floats) -> Pixels:
    lesions = (maps.max(axis=(0, 1)) > PERHAPS_LESION) * np.uint8(UNSURE)
    for lesion, found in zip(Lesion, maps.min(axis=0) > SURELY_LESION, strict=True):
        lesions[found] = 1 + lesion
    return np.asarray(lesions)


def _misplaced(lesions: Pixels, rows: Floats, sure: Mask) -> Mask:
    """Lesions outside their layers. A dark ONL passes for fluid unless the EZ is seen above it."""
    y, misplaced = np.arange(len(lesions))[:, None], np.zeros(lesions.shape, bool)
    for lesion, (top, bottom) in HOME.items():
        home = (y > rows[top]) & (y < rows[bottom] + 2)
        if lesion is Lesion.SUBRETINAL_FLUID:
            home &= sure[top]
        misplaced |= (lesions == 1 + lesion) & ~home
    return misplaced


def _raised(rows: Floats, overview: Overview) -> Mask:
    """The columns in which the RPE rises above its surroundings."""
    rpe = bridge(rows[Boundary.IZ_RPE])
    rise_um = (smooth(rpe, 250 / overview.estimated_lateral_um) - rpe) * overview.estimated_axial_um
    reach = round(150 / overview.estimated_lateral_um) + 1
    return np.asarray(ndimage.maximum_filter1d(rise_um, reach) > BULGE_UM)


def _may_hide_lesions(rows: Floats, raised: Mask, scan: LabelledScan) -> Mask:
    """Where a teacher misses small lesions: cysts in the middle layers, drusen in a bulge."""
    y = np.arange(len(scan.pixels))[:, None]
    bulge = raised & (y > rows[Boundary.MZ_EZ]) & (y < rows[Boundary.BM] + 30 / scan.axial_um)
    return np.asarray(bulge | (y > rows[Boundary.IPL_INL]) & (y < rows[Boundary.OPL_ONL]))


def _read(path: Path) -> Pixels | None:
    try:
        recording = open_recording(path.read_bytes())
        return recording.scan(recording.frames // 2).pixels
    except (OSError, InputError) as error:
        logger.warning("Leaving out %r: %s", str(path), error)
        return None


def _fingerprint(image: Pixels) -> Floats:
    small = cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA).ravel().astype(float)
    small -= small.mean()
    return np.asarray(small / (np.linalg.norm(small) + 1e-9))
