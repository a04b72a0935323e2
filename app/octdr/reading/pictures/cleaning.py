"""Undoes what a viewer did to a B-scan. A plain grey one passes through untouched.

White, grey and black overlays stay: the tracer has learned to see through them.
"""

import cv2
import numpy as np

from octdr.arrays import Mask, Pixels
from octdr.reading.frames import Frame
from octdr.reading.pictures import tone
from octdr.reading.pictures.panels import find_b_scans
from octdr.result import Crop, QualityIssue
from octdr.scan import Scan

COLOURED = 32
"""Chroma, the largest channel less the smallest, that JPEG's errors on a grey image stay under."""
OPAQUE = 110
"""Chroma that leaves too little of the scan beneath to recover."""
BRIGHTEST_PERCENT = 15
FALSE_COLOUR_SHARE = 0.7
WIDER_THAN_A_LINE = np.ones((11, 11), np.uint8)
LINE_EDGE, LINE_CORE = 0.3, 0.8
"""As shares of the chroma at a line's middle."""
SMEARED_SHARE = 0.2
"""Faintly coloured pixels away from the lines, for each pixel near one."""
NEARER, JPEG_ERROR = 0.6, 15
"""A pixel has a line's luma if it is within this share of their contrast, or this many greys."""
PROBE_STEP = 12

FALSE_COLOUR = QualityIssue(
    code="false_colour",
    advice="The scan is in false colour, which hides its reflectivity. Export it in grey.",
)
TOO_FEW_GREYS = QualityIssue(
    code="too_few_greys",
    advice="The image has only a few shades of grey. Export the B-scan as an 8-bit grey PNG.",
)
NOT_A_BSCAN = QualityIssue(
    code="not_a_bscan",
    advice="The image shows no B-scan. Send a cross-sectional OCT scan of the macula, in grey.",
)
SEVERAL_B_SCANS = QualityIssue(
    code="several_b_scans",
    advice="The image shows more than one B-scan. Send each by itself.",
)
MARKS_REMOVED = QualityIssue(
    code="marks_removed",
    advice="Lines or text drawn on the scan were removed. An export without them is better.",
)
INVERTED = QualityIssue(code="inverted", advice="The scan was black on white, and was inverted.")


def to_scan(frame: Frame) -> Scan:
    image, info = tone.to_eight_bits(frame.samples), frame.info
    grey = image if image.ndim == 2 else _luma(image)
    panels = find_b_scans(grey)
    problems = (SEVERAL_B_SCANS,) if len(panels) > 1 else ()
    if panels and (box := panels[0]) != (0, 0, *grey.shape[::-1]):
        image, grey = image[box.window].copy(), grey[box.window].copy()
        crop = Crop(left=box.left, top=box.top, width=box.width, height=box.height)
        info = info.model_copy(update={"crop": crop})

    has_colour = image.ndim == 3 and _has_colour(image)
    is_posterised = tone.is_posterised(image)
    # A plain grey image may be a scan with little signal, which the quality gate can tell.
    if not panels and (has_colour or is_posterised):
        return Scan(grey, info, (NOT_A_BSCAN,), source=frame.source)
    is_false_colour = has_colour and _is_false_colour(image)
    if is_false_colour or is_posterised:
        problem = FALSE_COLOUR if is_false_colour else TOO_FEW_GREYS
        return Scan(grey, info, (problem, *problems), source=frame.source)

    grey, inpainted = _without_colour(image, grey) if has_colour else (grey, None)
    notes = [MARKS_REMOVED] if inpainted is not None and inpainted.any() else []
    if tone.is_black_on_white(grey):
        grey = ~grey
        notes.append(INVERTED)
    return Scan(grey, info, problems, tuple(notes), frame.source, inpainted)


def _luma(rgb: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)


def _has_colour(rgb: Pixels) -> bool:
    """Looks along a grid of whole rows and columns, which any drawn line must cross."""
    columns = np.take(rgb, range(0, rgb.shape[1], 4 * PROBE_STEP), axis=1)
    return any(_is_coloured(probe).any() for probe in (rgb[::PROBE_STEP], columns))


def _is_false_colour(rgb: Pixels) -> bool:
    """The brightest pixels are the retina: a palette colours them all, and an overlay only some."""
    sample = np.ascontiguousarray(tone.thinned(rgb))
    value = sample.max(axis=2)
    brightest = value >= np.percentile(value, 100 - BRIGHTEST_PERCENT)
    return bool(_is_coloured(sample)[brightest].mean() > FALSE_COLOUR_SHARE)


def _without_colour(rgb: Pixels, luma: Pixels) -> tuple[Pixels, Mask]:
    """The grey image beneath, and the pixels that were hidden and had to be inpainted.

    A pure colour at opacity a gives a chroma of 255 a, and leaves (1 - a) of the grey beneath in
    the smallest channel. That recovers tints, and the soft edges of lines. As little as possible
    is inpainted: it has no speckle, which biases the markers toward healthy.
    """
    darkest, chroma = _darkest_and_chroma(rgb)
    tint = cv2.morphologyEx(chroma, cv2.MORPH_OPEN, WIDER_THAN_A_LINE)
    line = cv2.subtract(chroma, tint)
    peak = cv2.dilate(line, np.ones((5, 5), np.uint8))
    near = np.flatnonzero(peak > COLOURED)
    strength, peaks = line.take(near) / peak.take(near), peak.take(near)

    # JPEG smears a line's colour over its neighbours, and leaves faint colour all around it.
    if np.count_nonzero((line > 0) & (peak <= COLOURED)) > SMEARED_SHARE * len(near):
        near, tinted = near[strength > LINE_EDGE], tint > COLOURED // 2
        # The luma stays sharp: the line is where it is nearer its hue's than its surroundings'.
        seen = luma.take(near).astype(np.float32)
        drawn = tone.WHITE * (seen - darkest.take(near)) / chroma.take(near)
        contrast = np.abs(cv2.medianBlur(luma, 5).take(near) - drawn)
        hidden = near[np.abs(seen - drawn) < np.maximum(NEARER * contrast, JPEG_ERROR)]
    else:
        hidden, tinted = near[(strength > LINE_CORE) & (peaks > OPAQUE)], chroma > 0

    grey = np.where(tinted, cv2.divide(darkest, ~chroma, scale=tone.WHITE), luma)
    boxes, mask = tint > OPAQUE, np.zeros_like(grey)
    grey[boxes] = np.median(tone.thinned(grey))
    mask.put(hidden, 1)
    inpainted = np.asarray(cv2.inpaint(grey, mask, 1, cv2.INPAINT_NS), np.uint8)
    return inpainted, boxes | mask.view(bool)


def _darkest_and_chroma(rgb: Pixels) -> tuple[Pixels, Pixels]:
    red, green, blue = cv2.split(rgb)
    darkest = np.minimum(np.minimum(red, green), blue)
    return darkest, np.maximum(np.maximum(red, green), blue) - darkest


def _is_coloured(rgb: Pixels) -> Mask:
    return _darkest_and_chroma(rgb)[1] > COLOURED
