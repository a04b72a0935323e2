"""Undoes what a viewer or a file format did to a B-scan. A plain grey one is left untouched.

White, grey and black overlays stay, for the tracer to find.
"""

import cv2
import numpy as np

from octdr.arrays import Floats, Mask, Pixels, Samples
from octdr.reading.pictures.cropping import find_b_scans
from octdr.result import Crop, QualityIssue, ScanInfo
from octdr.scan import Scan

WHITE = 255
SATURATED = 250
"""At or above this is white, allowing for JPEG's errors."""
LIGHT = 160
MIN_LIGHT_SHARE = 0.3
"""A B-scan is mostly background, so at least this much of a black-on-white one is light."""
MAX_WEDGE_SHARE = 0.6
OUTLIER_RATIO = 8
MISSING = 1e30
"""Heidelberg marks a missing pixel with the largest float."""
MAX_LINEAR_MEAN = 0.115
"""As a share of the 99th percentile. Real scans give 0.02 to 0.1 if linear, else 0.15 to 0.5."""
SAMPLES_A_SIDE = 64
MIN_GREYS = 10
"""Real scans have over a hundred. At 16 the outcome holds; at 8 it starts to change."""

COLOURED = 32
"""Chroma, the largest channel less the smallest, that JPEG's errors on a grey image stay under."""
OPAQUE = 110
"""Chroma that leaves too little of the scan beneath to recover."""
BRIGHTEST_PERCENT = 15
FALSE_COLOUR_SHARE = 0.7
WIDER_THAN_A_LINE = np.ones((11, 11), np.uint8)
LABEL, LABEL_FILL = np.ones((15, 31), np.uint8), 0.72
"""A coloured box with text in it fills this share of such a patch, and crowded lines do not."""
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


def to_scan(samples: Samples, info: ScanInfo) -> Scan:
    """The largest B-scan in the image, in 8-bit grey, bright on dark, without coloured overlays."""
    image = to_eight_bits(samples)
    grey: Pixels = image if image.ndim == 2 else np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
    panels = find_b_scans(grey)
    problems = (SEVERAL_B_SCANS,) if len(panels) > 1 else ()
    if panels and (box := panels[0]) != (0, 0, *grey.shape[::-1]):
        image, grey = image[box.window].copy(), grey[box.window].copy()
        crop = Crop(left=box.left, top=box.top, width=box.width, height=box.height)
        info = info.model_copy(update={"crop": crop})

    has_colour = image.ndim == 3 and _has_colour(image)
    is_posterised = _is_posterised(image)
    # A plain grey image may be a scan with little signal, which the quality gate can tell.
    if not panels and (has_colour or is_posterised):
        return Scan(grey, info, (NOT_A_BSCAN,))
    is_false_colour = has_colour and _is_false_colour(image)
    if is_false_colour or is_posterised:
        problem = FALSE_COLOUR if is_false_colour else TOO_FEW_GREYS
        return Scan(grey, info, (problem, *problems))

    grey, inpainted = _remove_overlays(image, grey) if has_colour else (grey, None)
    notes = [MARKS_REMOVED] if inpainted is not None and inpainted.any() else []
    if is_black_on_white(grey):
        grey = ~grey
        notes.append(INVERTED)
    return Scan(grey, info, problems, tuple(notes), inpainted=inpainted)


def to_eight_bits(samples: Samples) -> Pixels:
    """Scale by the bits in use, so that 8-bit data widened in any usual way comes back exactly.

    The declared depth is no guide: some 16-bit files peak at 100.
    """
    if samples.dtype == np.uint8:
        return np.ascontiguousarray(samples)
    if samples.dtype.kind == "f":
        samples = np.where(np.abs(samples) < np.float32(MISSING), samples, 0)
    values = samples.astype(np.float32)
    if _is_linear(values):
        return _fourth_root(values, 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max)
    low, peak = float(values.min()), float(values.max())
    black = low if low < 0 or low > peak / 2 else 0.0
    # Burned-in text or a padding value can lie far above all the tissue.
    ceiling = black + OUTLIER_RATIO * (float(np.percentile(_thinned(values), 98)) - black)
    if black < ceiling < peak:
        peak = float(values[values <= ceiling].max())
    span = peak - black
    if span < (WHITE + 1) / 2:
        gain, offset = WHITE / (1.0 if 0.5 < span <= 1 or not span else span), 0.0
    else:
        gain = 2.0 ** (8 - int(span).bit_length())
        offset = (gain - 1) / 2  # Turns rounding into dropping the low bits.
    return np.asarray(cv2.convertScaleAbs(values, alpha=gain, beta=offset - black * gain), np.uint8)


def _is_linear(values: Floats) -> bool:
    """Linear intensities leave all but the brightest layers near zero.

    Black and the peak are not counted: they are padding, a registration wedge or burned-in text.
    """
    sample = _thinned(values)
    lit = sample[(sample > 0) & (sample < sample.max())]
    if not lit.size:
        return False
    bright, under_noise_floor = np.percentile(lit, 99), -sample.min()
    return bool(max(np.minimum(lit, bright).mean(), under_noise_floor) < MAX_LINEAR_MEAN * bright)


def _fourth_root(values: Floats, full_scale: float) -> Pixels:
    """As Heidelberg displays them. White is the type's full scale, unless the tissue is far off."""
    sample = _thinned(values)
    bright = float(np.percentile(sample[sample < sample.max()], 99.5))
    white = full_scale if full_scale / 32 < bright <= full_scale else 2 * bright or 1
    display = np.sqrt(np.sqrt(values.clip(0, white) / white))
    return np.asarray(cv2.convertScaleAbs(display, alpha=WHITE), np.uint8)


def is_black_on_white(grey: Pixels) -> bool:
    """White registration wedges can cover a third of a scan, so pure white is set aside."""
    sample = _thinned(grey).ravel()
    if np.count_nonzero(sample >= LIGHT) < MIN_LIGHT_SHARE * len(sample):
        return False
    shares = np.bincount(sample, minlength=WHITE + 1) / len(sample)
    dark, light = np.array_split(shares[WHITE - SATURATED + 1 : SATURATED], 2)
    return bool(light.sum() > dark.sum() or shares[SATURATED:].sum() > MAX_WEDGE_SHARE)


def _is_posterised(image: Pixels) -> bool:
    """As in a bilevel or web-palette file. A blank image is not: it is no scan at all."""
    green = image[..., 1] if image.ndim == 3 else image
    return 1 < len(np.bincount(_thinned(green).ravel()).nonzero()[0]) < MIN_GREYS


def _thinned(image: Samples) -> Samples:
    """A regular sample of a few thousand pixels."""
    rows, columns = (max(size // SAMPLES_A_SIDE, 1) for size in image.shape[:2])
    return image[::rows, ::columns]


def _has_colour(rgb: Pixels) -> bool:
    """Looks along a grid of whole rows and columns, which any drawn line must cross."""
    columns = np.take(rgb, range(0, rgb.shape[1], 4 * PROBE_STEP), axis=1)
    return any(_is_coloured(probe).any() for probe in (rgb[::PROBE_STEP], columns))


def _is_false_colour(rgb: Pixels) -> bool:
    """The brightest pixels are the retina: a palette colours them all, and an overlay only some."""
    sample = np.ascontiguousarray(_thinned(rgb))
    value = sample.max(axis=2)
    brightest = value >= np.percentile(value, 100 - BRIGHTEST_PERCENT)
    return bool(_is_coloured(sample)[brightest].mean() > FALSE_COLOUR_SHARE)


def _remove_overlays(rgb: Pixels, luma: Pixels) -> tuple[Pixels, Mask]:
    """The grey image under the coloured overlays, and the pixels that had to be inpainted.

    A pure colour at opacity a gives a chroma of 255 a, and leaves (1 - a) of the grey beneath in
    the smallest channel. That recovers tints, and the soft edges of lines. As little as possible
    is inpainted: such pixels have no speckle, which biases the texture markers toward healthy.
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
        # Luma stays sharp. A pixel is hidden if it has the overlay's luma, not its neighbours'.
        seen = luma.take(near).astype(np.float32)
        drawn = WHITE * (seen - darkest.take(near)) / chroma.take(near)
        contrast = np.abs(cv2.medianBlur(luma, 5).take(near) - drawn)
        hidden = near[np.abs(seen - drawn) < np.maximum(NEARER * contrast, JPEG_ERROR)]
    else:
        hidden, tinted = near[(strength > LINE_CORE) & (peaks > OPAQUE)], chroma > 0

    grey = np.where(tinted, cv2.divide(darkest, ~chroma, scale=WHITE), luma)
    filled = cv2.blur((chroma > OPAQUE) * np.uint8(WHITE), LABEL.shape[::-1]) > LABEL_FILL * WHITE
    boxes, mask = cv2.dilate(filled.view(np.uint8), LABEL).view(bool), np.zeros_like(grey)
    boxes |= tint > OPAQUE
    grey[boxes] = np.median(_thinned(grey))
    mask.put(hidden, 1)
    return np.asarray(cv2.inpaint(grey, mask, 1, cv2.INPAINT_NS), np.uint8), boxes | mask.view(bool)


def _darkest_and_chroma(rgb: Pixels) -> tuple[Pixels, Pixels]:
    red, green, blue = cv2.split(rgb)
    darkest = np.minimum(np.minimum(red, green), blue)
    return darkest, np.maximum(np.maximum(red, green), blue) - darkest


def _is_coloured(rgb: Pixels) -> Mask:
    return _darkest_and_chroma(rgb)[1] > COLOURED
