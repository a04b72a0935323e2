"""The PDF's type, colours and columns."""

from collections.abc import Sequence
from enum import Enum
from xml.sax.saxutils import escape

from font_source_sans_pro import font_files_ttf
from reportlab.lib.colors import Color, HexColor, white
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import getFont, registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, HRFlowable, Paragraph, Table

from octdr.reporting.palette import Colour

MARGIN = 42
WIDTH = A4[0] - 2 * MARGIN
REGULAR, BOLD = "SourceSansPro", "SourceSansProSemibold"
"""Embedded, since PDF's built-in fonts lack Polish, Greek and Cyrillic."""
INK, GREY, HAIRLINE = HexColor("#111827"), HexColor("#566070"), HexColor("#d5d9e0")
LONGEST_TEXT = 1200
"""In characters. A header can hold megabytes where a patient ID should be."""

for _name in (REGULAR, BOLD):
    registerFont(TTFont(_name, font_files_ttf[_name]))


def _style(size: float, font: str = REGULAR, ink: Color = INK, **more: float) -> ParagraphStyle:
    leading = 1.35 * size
    return ParagraphStyle("", fontName=font, fontSize=size, leading=leading, textColor=ink, **more)


class Style(Enum):
    TITLE = _style(17, BOLD)
    BANNER = _style(13, BOLD, white)
    BANNER_END = _style(12, BOLD, white, alignment=TA_RIGHT)
    HEADING = _style(10, BOLD, spaceBefore=12, spaceAfter=4)
    STRONG = _style(10, BOLD)
    BODY = _style(9.5)
    MUTED = _style(9.5, ink=GREY)
    SMALL = _style(7.5, ink=GREY)


def text(words: str, style: Style = Style.BODY) -> Paragraph:
    """Never read as markup. A character that the font lacks is shown as its escape."""
    known = getFont(style.value.fontName).face.charToGlyph
    letters = (one if ord(one) in known else ascii(one)[1:-1] for one in words[:LONGEST_TEXT])
    return Paragraph(escape("".join(letters)), style.value)


def colour(rgb: Colour) -> Color:
    return Color(*(channel / 255 for channel in rgb))


def rule() -> Flowable:
    return HRFlowable(WIDTH, thickness=0.6, color=HAIRLINE, spaceBefore=9, spaceAfter=8)


def columns(
    cells: Sequence[Flowable | list[Flowable]], widths: Sequence[float], padding: float = 0
) -> Table:
    everywhere = (0, 0), (-1, -1)
    sides = [
        (f"{side}PADDING", *everywhere, padding) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")
    ]
    return Table([list(cells)], list(widths), style=[("VALIGN", *everywhere, "TOP"), *sides])
