"""Draws a B-scan with its lesions and tinted layers, a thickness map, and the PNG report.

The PNG has a caption, so that it still makes sense once pasted elsewhere.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from textwrap import wrap

import cv2
import numpy as np
from font_source_sans_pro import font_files_ttf
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo, putchunk

from octdr.arrays import Floats, Ints, Pixels
from octdr.pipeline import Examination
from octdr.reporting import palette, wording
from octdr.reporting.filing import Examined, deciding_scan
from octdr.result import FindingCode, LayerResult, Outcome, Result, ThicknessMap

MARGIN = 0.3
"""What a close view keeps above and below the retina, as a share of the rows that it spans."""
LINE_OPACITY = 0.6
MAP_PIXELS = 420
_FRACTION_BITS = 4  # OpenCV takes sub-pixel points as fixed-point integers.

WIDTH = 1024
SHORTEST, TALLEST = 320, 768
"""The scan keeps its shape between these heights, and is stretched to them otherwise."""
PADDING, BANNER_HEIGHT, LEGEND_HEIGHT, LINE_HEIGHT = 16, 48, 64, 21
LINE_CHARACTERS = 140
GROUND, INK = (17, 24, 39), (229, 231, 235)
_FASTEST = (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_SUB)
_HEADER_BYTES = 8 + 25
"""Every PNG starts with its signature and its IHDR chunk. Text chunks may come straight after."""


@dataclass(frozen=True)
class View:
    grey: Pixels
    boundaries: Floats
    """(13, columns), in rows of `grey`; NaN where none is to be drawn."""
    lesions: list[tuple[FindingCode, Floats]]
    """Each (points, 2), as columns and rows of `grey`."""


def view(examination: Examination, width: int, height: int, close: bool = False) -> View:
    """The B-scan stretched to this size; with `close`, only the rows around the retina."""
    pixels, rows, lesions = examination.picture, examination.boundaries, examination.lesions
    if examination.result.outcome is Outcome.UNGRADABLE:  # Its tracing would mislead.
        rows, lesions = np.full_like(rows, np.nan), []
    top, bottom = _around(rows, len(pixels)) if close else (0, len(pixels))
    zoom = np.array([width / pixels.shape[1], height / (bottom - top)])
    method = cv2.INTER_AREA if zoom.max() < 1 else cv2.INTER_LINEAR
    grey = cv2.resize(pixels[top:bottom], (width, height), interpolation=method)
    columns = (np.arange(width) + 0.5) / zoom[0] - 0.5
    rows = np.stack([np.interp(columns, np.arange(len(curve)), curve) for curve in rows])
    moved = [(code, (curve - (0, top) + 0.5) * zoom - 0.5) for code, curve in lesions]
    return View(np.asarray(grey, np.uint8), (rows - top + 0.5) * zoom[1] - 0.5, moved)


def paint(shown: View, examination: Examination, tinted: bool = True) -> Pixels:
    """An RGB picture, (rows, columns, 3). A layer's tint says nothing of a lesion inside it, so
    lesions are left untinted.
    """
    plain = np.asarray(cv2.cvtColor(shown.grey, cv2.COLOR_GRAY2RGB), np.uint8)
    picture = _tint(plain, shown, examination.result) if tinted else plain
    inside = np.zeros_like(shown.grey)
    for _, curve in shown.lesions:
        cv2.fillPoly(inside, [_fixed(curve)], 1, shift=_FRACTION_BITS)
    cv2.copyTo(plain, inside, picture)
    for code, curve in shown.lesions:
        colour = palette.LESIONS[code]
        cv2.polylines(picture, [_fixed(curve)], True, colour, 2, cv2.LINE_AA, _FRACTION_BITS)
    return picture


def thickness_picture(result: Result, thickness: ThicknessMap, reach_um: float) -> Pixels:
    """An RGB square centred on the pit, with the line of the result's frame."""
    cells_um = np.array([thickness.column_um, thickness.row_um])
    zoom = cells_um * MAP_PIXELS / (2 * reach_um)
    shift = MAP_PIXELS / 2 - 0.5 - zoom * thickness.fovea
    um = np.array(thickness.maps["retina"], float)
    cells = shaded(np.interp(um, palette.MAP_RANGE_UM, (0, 1)), palette.MAP_SHADES)
    placing = np.column_stack([np.diag(zoom), shift])
    picture = cv2.warpAffine(cells, placing, (MAP_PIXELS, MAP_PIXELS), borderValue=(255, 255, 255))
    if result.frames and (line := result.frames[result.scan.frame].line):
        ends = [_fixed(zoom * line + shift)]
        cv2.polylines(picture, ends, False, palette.FRAME_LINE, 2, cv2.LINE_AA, _FRACTION_BITS)
    return np.asarray(picture, np.uint8)


def shaded(shares: Floats, stops: Sequence[palette.Colour]) -> Pixels:
    """The RGB colours this far along evenly spaced stops; white for NaN."""
    bands = [np.interp(shares, np.linspace(0, 1, len(stops)), band) for band in np.transpose(stops)]
    return np.asarray(np.nan_to_num(np.dstack(bands), nan=255), np.uint8)


def _tint(plain: Pixels, shown: View, result: Result) -> Pixels:
    stretches, tinted = _unbroken_stretches(shown.boundaries), plain.copy()
    for index, layer in enumerate(result.layers):
        if layer.dr_probability is None:
            continue
        outlines = [np.vstack([lines[index], lines[index + 1][::-1]]) for lines in stretches]
        cv2.fillPoly(tinted, outlines, palette.tint(layer.dr_probability), shift=_FRACTION_BITS)
    cv2.addWeighted(tinted, palette.TINT_OPACITY, plain, 1 - palette.TINT_OPACITY, 0, tinted)
    lined = tinted.copy()
    for lines in stretches:
        cv2.polylines(lined, list(lines), False, palette.BOUNDARY, 1, cv2.LINE_AA, _FRACTION_BITS)
    cv2.addWeighted(lined, LINE_OPACITY, tinted, 1 - LINE_OPACITY, 0, tinted)
    return tinted


def _around(rows: Floats, height: int) -> tuple[int, int]:
    if np.isnan(rows).all():
        return 0, height
    top, bottom = np.nanmin(rows), np.nanmax(rows)
    margin = MARGIN * (bottom - top) + 1
    return max(int(top - margin), 0), min(int(bottom + margin) + 1, height)


def _unbroken_stretches(rows: Floats) -> list[Ints]:
    """For each run of traced columns, its points as (13, columns, 2)."""
    traced = np.flatnonzero(np.isfinite(rows).all(axis=0))
    runs = np.split(traced, np.flatnonzero(np.diff(traced) > 1) + 1)
    points = np.stack(np.broadcast_arrays(np.arange(rows.shape[1]), rows), axis=-1)
    return [_fixed(points[:, run]) for run in runs if run.size]


def _fixed(points: Floats) -> Ints:
    return np.ascontiguousarray(np.round(points * 2**_FRACTION_BITS), np.int32)


def write_png(examined: Examined, subject: str | None) -> bytes:
    """A visit has its verdict on top, and then its eyes in pairs, the right one on the left."""
    headline = wording.verdict(examined.result).headline
    if isinstance(examined, Examination):
        return _encode(_panel(examined, headline, examined.result, []), examined.result)
    visit, panels = examined.result, []
    for eye, name in zip(examined.eyes, wording.eye_names(visit), strict=True):
        title, since = f"{name}: {wording.verdict(eye.result).label}", eye.result.change
        change = [f"Since the earlier scan: {' '.join(wording.change(since))}"] if since else []
        panels.append(_panel(deciding_scan(eye), title, eye.result, change))
    rows = [_join(panels[at : at + 2], axis=1) for at in range(0, len(panels), 2)]
    notes = _lines([(line, INK) for line in wording.advice(visit)])
    return _encode(_join([_banner(headline, visit, rows[0].shape[1]), notes, *rows], axis=0), visit)


def _panel(examination: Examination, title: str, judged: wording.Judged, more: list[str]) -> Pixels:
    result, (rows, columns) = examination.result, examination.picture.shape
    height = min(max(round(WIDTH * rows / columns), SHORTEST), TALLEST)
    scan = paint(view(examination, WIDTH, height), examination)
    legend = [] if result.dr_probability is None else [_legend(result.layers)]
    return np.vstack([scan, _banner(title, judged, WIDTH), _caption(result, more), *legend])


def _join(pictures: list[Pixels], axis: int) -> Pixels:
    """Each is padded to the size of the largest across that axis."""
    size = max(picture.shape[1 - axis] for picture in pictures)
    padded = []
    for picture in pictures:
        short = size - picture.shape[1 - axis]
        sides = (0, short * axis, 0, short * (1 - axis))
        padded.append(cv2.copyMakeBorder(picture, *sides, cv2.BORDER_CONSTANT, value=GROUND))
    return np.asarray(np.concatenate(padded, axis), np.uint8)


def _banner(title: str, judged: wording.Judged, width: int) -> Pixels:
    strip = Image.new("RGB", (width, BANNER_HEIGHT), palette.OUTCOMES[judged.outcome])
    draw, middle = ImageDraw.Draw(strip), BANNER_HEIGHT / 2
    draw.text((PADDING, middle), title, "white", _font(22), "lm")
    draw.text((width - PADDING, middle), wording.action(judged), "white", _font(22), "rm")
    return np.asarray(strip)


def _legend(layers: list[LayerResult]) -> Pixels:
    """Each layer's tint with its probability in figures, so that colour is never needed."""
    strip = Image.new("RGB", (WIDTH, LEGEND_HEIGHT), GROUND)
    draw, step = ImageDraw.Draw(strip), (WIDTH - 2 * PADDING) / len(layers)
    draw.text((PADDING, 10), "DR probability by layer, inner to outer", INK, _font(13))
    for index, layer in enumerate(layers):
        if layer.dr_probability is not None:
            left, label = PADDING + index * step, wording.percent(layer.dr_probability)
            draw.rectangle((left, 32, left + step - 6, 40), palette.tint(layer.dr_probability))
            draw.text((left, 44), f"{layer.name} {label}", INK, _font(14))
    return np.asarray(strip)


def _caption(result: Result, more: list[str]) -> Pixels:
    facts = {"Eye": wording.eye(result.scan.laterality)} | wording.assessment(result)
    if (frames := result.scan.frames) > 1:
        facts["Frame"] = f"{result.scan.frame + 1} of {frames}"
    paragraphs = [
        wording.meaning(result),
        " ".join(f"{label}: {fact}." for label, fact in facts.items()),
        *more,
        *wording.advice(result),
        wording.provenance(result.model),
    ]
    findings = [
        (f"■ {wording.finding(found, frames)}", palette.LESIONS.get(found.code, INK))
        for found in result.findings
    ]
    return _lines([*findings, *((paragraph, INK) for paragraph in paragraphs)])


def _lines(paragraphs: list[tuple[str, palette.Colour]]) -> Pixels:
    lines = [_line(line, ink) for words, ink in paragraphs for line in wrap(words, LINE_CHARACTERS)]
    margin = _line("", INK)[:PADDING]
    return np.vstack([margin, *lines, margin])


@lru_cache(64)  # Most lines are the same in every report.
def _line(words: str, ink: palette.Colour) -> Pixels:
    strip = Image.new("RGB", (WIDTH, LINE_HEIGHT), GROUND)
    ImageDraw.Draw(strip).text((PADDING, 0), words, ink, _font(16))
    return np.asarray(strip)


def _encode(rgb: Pixels, judged: wording.Judged) -> bytes:
    """OpenCV encodes twice as fast as Pillow, but writes no text."""
    model, metadata, text = wording.results(judged)[0].model, PngInfo(), io.BytesIO()
    metadata.add_text("Description", wording.conclusion(judged))
    metadata.add_text("Software", f"octdr model {model.version}")
    metadata.add_text("Disclaimer", model.intended_use)
    for kind, content, _ in metadata.chunks:
        putchunk(text, kind, content)
    png = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _FASTEST)[1].tobytes()
    return png[:_HEADER_BYTES] + text.getvalue() + png[_HEADER_BYTES:]


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_files_ttf["SourceSansPro"], size)
