"""The PDF's type and columns, and its figures: the table of layers and the thickness map."""

import io
from collections.abc import Sequence
from enum import Enum
from math import cos, radians, sin
from unicodedata import east_asian_width
from xml.sax.saxutils import escape

import numpy as np
from font_source_sans_pro import font_files_ttf
from PIL import Image as Picture
from reportlab.graphics import shapes
from reportlab.lib.colors import Color, HexColor, white
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import getFont, registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Image, Paragraph, Spacer, Table

from octdr.arrays import Pixels
from octdr.reporting import drawing, palette, wording
from octdr.result import LayerResult, Result, ThicknessMap

REGULAR, BOLD = "SourceSansPro", "SourceSansProSemibold"
"""Embedded, since PDF's built-in fonts lack Polish, Greek and Cyrillic."""
ASIAN_FONTS = {"STSong-Light": "gbk", "HYSMyeongJo-Medium": "cp949", "HeiseiMin-W3": "cp932"}
"""Each with the encoding whose characters it has. The viewer supplies their shapes."""
INK, GREY, HAIRLINE = HexColor("#111827"), HexColor("#566070"), HexColor("#d5d9e0")
LONGEST_TEXT = 1200
"""In characters. A header can hold megabytes where a patient ID should be."""
CELL_TINT = 0.45
"""How much of a layer's tint its cells take: little enough to leave the figures legible."""
MAP_REACH_UM = 3500

for _name in (REGULAR, BOLD):
    registerFont(TTFont(_name, font_files_ttf[_name]))
for _name in ASIAN_FONTS:
    registerFont(UnicodeCIDFont(_name))


def _style(size: float, font: str = REGULAR, ink: Color = INK, **more: float) -> ParagraphStyle:
    leading = 1.3 * size
    return ParagraphStyle("", fontName=font, fontSize=size, leading=leading, textColor=ink, **more)


class Style(Enum):
    TITLE = _style(17, BOLD)
    BANNER = _style(13, BOLD, white)
    BANNER_END = _style(12, BOLD, white, alignment=TA_RIGHT)
    BANNER_NOTE = _style(10, BOLD, white)
    HEADING = _style(10.5, BOLD, spaceBefore=10, spaceAfter=3)
    STRONG = _style(10, BOLD)
    BODY = _style(10)
    SMALL = _style(8, ink=GREY)


def text(words: str, style: Style = Style.BODY, key: palette.Colour | None = None) -> Paragraph:
    """Never read as markup. A character that no font has is shown as its escape."""
    known = getFont(style.value.fontName).face.charToGlyph

    def marked_up(letter: str) -> str:
        if ord(letter) in known:
            return escape(letter)
        font = asian_font(letter)
        return f'<font name="{font}">{letter}</font>' if font else ascii(letter)[1:-1]

    swatch = f'<font color="{colour(key).hexval()}">■</font> ' if key else ""
    return Paragraph(swatch + "".join(map(marked_up, words[:LONGEST_TEXT])), style.value)


def asian_font(letter: str) -> str | None:
    """For a Chinese, Japanese or Korean character, the font that has it."""
    if east_asian_width(letter) not in ("W", "F", "H"):
        return None
    return next((font for font, has in ASIAN_FONTS.items() if letter.encode(has, "ignore")), None)


def colour(rgb: palette.Colour) -> Color:
    return Color(*(channel / 255 for channel in rgb))


def columns(
    cells: Sequence[Flowable | list[Flowable]], widths: Sequence[float], padding: float = 0
) -> Table:
    everywhere = (0, 0), (-1, -1)
    sides = [
        (f"{side}PADDING", *everywhere, padding) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")
    ]
    style = [("VALIGN", *everywhere, "TOP"), *sides]
    return Table([list(cells)], list(widths), style=style, hAlign="LEFT")


def image(pixels: Pixels, width: float, height: float) -> Flowable:
    buffer = io.BytesIO()
    Picture.fromarray(pixels).save(buffer, "JPEG", quality=90, subsampling=0)
    buffer.seek(0)
    return Image(buffer, width, height, hAlign="LEFT")


def layer_table(layers: list[LayerResult], width: float) -> Table:
    in_um = any(layer.thickness_um is not None for layer in layers)
    rows = [
        ["", "Thickness,", "DR probability", "", "", "", ""],
        ["Inner to outer", "µm" if in_um else "pixels", "Fused", *wording.MARKERS.values()],
    ]
    style = [
        ("FONT", (0, 0), (-1, -1), REGULAR, 7.5),
        ("FONT", (0, 0), (-1, 1), REGULAR, 7),
        ("FONT", (2, 2), (2, -1), BOLD, 7.5),
        ("TEXTCOLOR", (0, 0), (-1, 1), GREY),
        ("SPAN", (2, 0), (-1, 0)),
        ("ALIGN", (1, 0), (-1, -1), "CENTER"),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("LEFTPADDING", (0, 0), (0, -1), 0),
        ("LINEBELOW", (2, 0), (-1, 0), 0.4, HAIRLINE),
        ("LINEBELOW", (0, 1), (-1, -2), 0.4, HAIRLINE),
    ]
    for layer in layers:
        size = layer.thickness_um if in_um else layer.thickness_px
        cells = [wording.LAYERS[layer.name], "" if size is None else wording.rounded(size, 1)]
        for p in (layer.dr_probability, *dict(layer.marker_probabilities).values()):
            if p is not None:
                shade = palette.mix((255, 255, 255), palette.tint(p), CELL_TINT)
                style.append(("BACKGROUND", *[(len(cells), len(rows))] * 2, colour(shade)))
            cells.append("" if p is None else wording.percent(p))
        rows.append(cells)
    widths = [share * width for share in (0.3, 0.1, 0.09, 0.12, 0.12, 0.13, 0.14)]
    return Table(rows, widths, rowHeights=12.5, style=style)


def colour_scale(
    stops: Sequence[palette.Colour], ends: Sequence[str], width: float
) -> list[Flowable]:
    bar, labels = drawing.shaded(np.linspace(0, 1, 256), stops), shapes.Drawing(width, 11)
    labels.add(_label(0, 5, ends[0], "start"))
    labels.add(_label(width, 5, ends[1], "end"))
    return [Spacer(0, 4), image(bar, width, 5), labels]


def etdrs_grid(thickness: ThicknessMap, result: Result, size: float) -> list[Flowable]:
    """As on a fundus photograph, where a right eye's nasal side is on the right."""
    grid, middle, scale = shapes.Drawing(size, size), size / 2, size / 2 / MAP_REACH_UM

    def point(degrees: float, um: float) -> tuple[float, float]:
        angle, reach = radians(degrees), um * scale
        return middle + reach * cos(angle), middle + reach * sin(angle)

    def figure(x: float, y: float, subfield: str) -> None:
        um = getattr(thickness.etdrs["retina"], subfield)
        mark = wording.ABNORMAL.get(thickness.against_normal.get(subfield) or "", "")
        label = _label(x, y, "n/a" if um is None else wording.rounded(um) + mark)
        label.fontName, label.fillColor = BOLD, HexColor("#b42328") if mark else INK
        half = getFont(BOLD).stringWidth(label.text, label.fontSize) / 2 + 1
        grid.add(shapes.Rect(x - half, y - 4, 2 * half, 8, fillColor=white, strokeColor=None))
        grid.add(label)

    pen = {"strokeColor": GREY, "strokeWidth": 0.6}
    for um in (500, 1500, 3000):
        grid.add(shapes.Circle(middle, middle, um * scale, fillColor=None, **pen))
    for degrees in range(45, 360, 90):
        grid.add(shapes.Line(*point(degrees, 500), *point(degrees, 3000), **pen))
    nasal = 180 if result.scan.laterality == "L" else 0
    sides = {"superior": 90, "inferior": 270, "nasal": nasal, "temporal": 180 - nasal}
    figure(middle, middle, "centre")
    for side, degrees in sides.items():
        figure(*point(degrees, 1060), f"inner_{side}")
        figure(*point(degrees, 2250), f"outer_{side}")
        grid.add(_label(*point(degrees, 3280), side[0].upper()))
    shaded = image(drawing.thickness_picture(result, thickness, MAP_REACH_UM), size, size)
    return [shaded, Spacer(0, -size), grid]


def _label(x: float, y: float, words: str, anchor: str = "middle") -> shapes.String:
    """Centred on `y`."""
    font = {"fontName": REGULAR, "fontSize": 7.5, "fillColor": GREY}
    return shapes.String(x, y - 2.5, words, textAnchor=anchor, **font)
