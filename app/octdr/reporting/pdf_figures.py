"""The PDF's table of layers, colour scale and ETDRS grid."""

from math import cos, radians, sin

from reportlab.graphics.shapes import Circle, Drawing, Line, Rect, String
from reportlab.platypus import Table

from octdr.options import Laterality
from octdr.reporting import palette, wording
from octdr.reporting.pdf_style import BOLD, GREY, HAIRLINE, INK, REGULAR, colour
from octdr.result import LayerResult, Subfields

CELL_TINT = 0.45
"""How much of a layer's tint its cells take: little enough to leave the figures legible."""
_FIRST_PROBABILITY_COLUMN, _HEADER_ROWS = 2, 2
_SCALE_STEPS = 40


def layer_table(layers: list[LayerResult], width: float) -> Table:
    in_um = any(layer.thickness_um is not None for layer in layers)
    rows = [
        ["", "Thickness,", "DR probability", "", "", "", ""],
        ["Inner to outer", "µm" if in_um else "pixels", "Fused", *wording.MARKERS.values()],
    ]
    style = _table_style()
    for row, layer in enumerate(layers, _HEADER_ROWS):
        thickness = layer.thickness_um if in_um else layer.thickness_px
        by_marker = [getattr(layer.marker_probabilities, name) for name in wording.MARKERS]
        cells = [
            wording.LAYERS[layer.name],
            "" if thickness is None else wording.rounded(thickness, 1),
        ]
        for column, p in enumerate([layer.dr_probability, *by_marker], _FIRST_PROBABILITY_COLUMN):
            cells.append("" if p is None else wording.percent(p))
            if p is not None:
                shade = palette.mix((255, 255, 255), palette.tint(p), CELL_TINT)
                style.append(("BACKGROUND", (column, row), (column, row), colour(shade)))
        rows.append(cells)
    widths = [share * width for share in (0.31, 0.09, 0.1, 0.12, 0.12, 0.12, 0.14)]
    return Table(rows, widths, rowHeights=15, style=style)


def _table_style() -> list[tuple[object, ...]]:
    return [
        ("FONT", (0, 0), (-1, -1), REGULAR, 8),
        ("FONT", (0, 0), (-1, 1), REGULAR, 7.5),
        ("FONT", (2, 2), (2, -1), BOLD, 8),
        ("TEXTCOLOR", (0, 0), (-1, 1), GREY),
        ("SPAN", (2, 0), (-1, 0)),
        ("ALIGN", (1, 0), (-1, -1), "CENTER"),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("LEFTPADDING", (0, 0), (0, -1), 0),
        ("LINEBELOW", (2, 0), (-1, 0), 0.4, HAIRLINE),
        ("LINEBELOW", (0, 1), (-1, -2), 0.4, HAIRLINE),
    ]


def tint_scale(width: float) -> Drawing:
    drawing, step = Drawing(width, 20), width / _SCALE_STEPS
    for index in range(_SCALE_STEPS):
        fill = colour(palette.tint((index + 0.5) / _SCALE_STEPS))
        drawing.add(
            Rect(index * step, 11, step, 5, fillColor=fill, strokeColor=fill, strokeWidth=0.3)
        )
    drawing.add(_label(0, 5, "0%, like healthy", "start"))
    drawing.add(_label(width / 2, 5, "50%"))
    drawing.add(_label(width, 5, "100%, like DR", "end"))
    return drawing


def etdrs_grid(subfields: Subfields, eye: Laterality | None, size: float) -> Drawing:
    """As on a fundus photograph, where a right eye's nasal side is on the right."""
    drawing, middle, radius = Drawing(size, size), size / 2, size / 2 - 11

    def point(degrees: float, share: float) -> tuple[float, float]:
        angle, reach = radians(degrees), share * radius
        return middle + reach * cos(angle), middle + reach * sin(angle)

    # The rings are widened from their true 1:3:6 to leave room for figures.
    for share in (0.25, 0.62, 1):
        ring = Circle(middle, middle, share * radius, fillColor=None, strokeColor=GREY)
        ring.strokeWidth = 0.6
        drawing.add(ring)
    for degrees in range(45, 360, 90):
        drawing.add(
            Line(*point(degrees, 0.25), *point(degrees, 1), strokeColor=GREY, strokeWidth=0.6)
        )
    nasal = 180 if eye == "L" else 0
    sides = {"superior": 90, "inferior": 270, "nasal": nasal, "temporal": 180 - nasal}
    drawing.add(_thickness(middle, middle, subfields.centre))
    for side, degrees in sides.items():
        drawing.add(_thickness(*point(degrees, 0.435), getattr(subfields, f"inner_{side}")))
        drawing.add(_thickness(*point(degrees, 0.81), getattr(subfields, f"outer_{side}")))
        drawing.add(_label(*point(degrees, 1.11), side[0].upper()))
    return drawing


def _thickness(x: float, y: float, um: float | None) -> String:
    label = _label(x, y, "n/a" if um is None else wording.rounded(um))
    label.fontName, label.fontSize, label.fillColor = BOLD, 8, INK
    return label


def _label(x: float, y: float, words: str, anchor: str = "middle") -> String:
    """Centred on `y`."""
    return String(
        x, y - 2.7, words, fontName=REGULAR, fontSize=7.5, fillColor=GREY, textAnchor=anchor
    )
