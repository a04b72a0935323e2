"""Undoes what a viewer did to a B-scan. A plain grey one passes through untouched."""

import cv2

from octdr.arrays import Mask, Pixels
from octdr.reading.frames import Frame
from octdr.reading.pictures import colour, curves, tone
from octdr.reading.pictures.cursors import find_cursors
from octdr.reading.pictures.painting import hidden_share, near_tissue, paint_over
from octdr.reading.pictures.panels import find_b_scans
from octdr.reading.pictures.strokes import find_grey_strokes, find_white_strokes
from octdr.result import Crop, QualityIssue
from octdr.scan import Scan

MAX_HIDDEN_SHARE = 0.2

FALSE_COLOUR = QualityIssue(
    code="false_colour",
    advice="The scan is in false colour, which hides its reflectivity. Export it in grey.",
)
SEVERAL_B_SCANS = QualityIssue(
    code="several_b_scans",
    advice="The image shows more than one B-scan. Send each by itself.",
)
OBSCURED = QualityIssue(
    code="obscured",
    advice="Drawn lines or text spoil the view of the retina. Export the scan without overlays.",
)
TOO_FEW_GREYS = QualityIssue(
    code="too_few_greys",
    advice="The image has only a few shades of grey. Export the B-scan as an 8-bit grey PNG.",
)
MARKS_REMOVED = QualityIssue(
    code="marks_removed",
    advice="Lines or text drawn on the scan were painted over. An export without them is better.",
)
INVERTED = QualityIssue(code="inverted", advice="The scan was black on white, and was inverted.")


def to_scan(frame: Frame) -> Scan:
    image, info = tone.to_eight_bits(frame.samples), frame.info
    grey = _luma(image)
    problems, notes = [], []

    panels = find_b_scans(grey)
    if panels:
        box = panels[0]
        image, grey = image[box.window], grey[box.window].copy()
        crop = Crop(left=box.left, top=box.top, width=box.width, height=box.height)
        info = info.model_copy(update={"crop": crop})
        problems += [SEVERAL_B_SCANS] if len(panels) > 1 else []

    coloured_ink = None
    if image.ndim == 3 and colour.has_colour(image):
        if colour.is_false_colour(image):
            return Scan(grey, info, (FALSE_COLOUR, *problems), source=frame.source)
        grey, coloured_ink = colour.separate_colour(image, grey)
    if tone.is_posterised(image):
        return Scan(grey, info, (TOO_FEW_GREYS, *problems), source=frame.source)
    if tone.is_black_on_white(grey):
        grey = ~grey
        notes.append(INVERTED)

    grey, was_marked, is_obscured = _without_marks(grey, _union(coloured_ink))
    notes += [MARKS_REMOVED] if was_marked else []
    problems += [OBSCURED] if is_obscured or curves.has_curves(grey) else []
    return Scan(grey, info, tuple(problems), tuple(notes), frame.source)


def _without_marks(grey: Pixels, coloured_ink: Mask | None) -> tuple[Pixels, bool, bool]:
    """The image, whether it had marks, and whether painting over them could change the outcome."""
    # Coloured ink goes first: its luma would pass for grey ink.
    if coloured_ink is not None:
        grey = paint_over(grey, coloured_ink)
    cursors = find_cursors(grey)
    strokes = _union(find_white_strokes(grey), find_grey_strokes(grey))
    grey_ink = _union(cursors, strokes)
    ink = _union(coloured_ink, grey_ink)
    if ink is None:
        return grey, False, False

    painted = grey if grey_ink is None else paint_over(grey, grey_ink)
    if hidden_share(painted, ink) > MAX_HIDDEN_SHARE:
        return painted, True, True
    # A cursor is found whole, however soft it is.
    retina = near_tissue(painted) if cursors is None else near_tissue(painted) & ~cursors
    if strokes is not None and not curves.has_long_stroke(strokes & retina):
        strokes = None
    lines = _union(coloured_ink, strokes)
    are_many = lines is not None and curves.hide_inner_layers(lines & retina)
    are_soft = strokes is not None and curves.are_soft_lines(grey, strokes & retina)
    return painted, True, are_many or are_soft


def _luma(image: Pixels) -> Pixels:
    return (
        image
        if image.ndim == 2
        else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype("u1", copy=False)
    )


def _union(*masks: Mask | None) -> Mask | None:
    union = None
    for mask in masks:
        if mask is not None and mask.any():
            union = mask if union is None else union | mask
    return union
