"""The overlay as a PNG, with a caption so that it still makes sense once pasted elsewhere."""

import io
from functools import cache
from textwrap import wrap

import cv2
import numpy as np
from font_source_sans_pro import font_files_ttf
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo, putchunk

from octdr.arrays import Pixels
from octdr.pipeline import Examination
from octdr.reporting import overlay, palette, wording
from octdr.reporting.filing import Examined, deciding_scan
from octdr.result import LayerResult, ModelInfo, Result

WIDTH = 1024
SHORTEST, TALLEST = 320, 768
"""The scan keeps its shape between these heights, and is stretched to them otherwise."""
PADDING, BANNER_HEIGHT, LEGEND_HEIGHT, LINE_HEIGHT = 16, 48, 64, 21
LINE_CHARACTERS = 140
GROUND, INK = (17, 24, 39), (229, 231, 235)
_FASTEST = (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_SUB)
_HEADER_BYTES = 8 + 25
"""Every PNG starts with its signature and its IHDR chunk. Text chunks may come straight after."""


def write(examined: Examined, subject: str | None) -> bytes:
    """A visit has its verdict on top, and then its eyes in pairs, the right one on the left."""
    judged = examined.result
    if isinstance(examined, Examination):
        picture = _panel(examined, wording.verdict(judged).headline, judged, [])
    else:
        panels = [
            _panel(
                deciding_scan(eye),
                f"{name}: {wording.verdict(eye.result).label}",
                eye.result,
                [f"Since the earlier scan: {' '.join(wording.change(since))}"]
                if (since := eye.result.change)
                else [],
            )
            for eye, name in zip(examined.eyes, wording.eye_names(examined.result), strict=True)
        ]
        rows = [_join(panels[at : at + 2], axis=1) for at in range(0, len(panels), 2)]
        banner = _banner(wording.verdict(judged).headline, judged, rows[0].shape[1])
        notes = _lines([(line, INK) for line in wording.advice(examined.result)])
        picture = _join([np.asarray(banner), np.asarray(notes), *rows], axis=0)
    return _encode(picture, _metadata(judged, wording.results(judged)[0].model))


def _panel(examination: Examination, title: str, judged: wording.Judged, more: list[str]) -> Pixels:
    result, (rows, columns) = examination.result, examination.picture.shape
    height = min(max(round(WIDTH * rows / columns), SHORTEST), TALLEST)
    scan = overlay.paint(overlay.view(examination, WIDTH, height), examination)
    legend = [] if result.dr_probability is None else [_legend(result.layers)]
    strips = [_banner(title, judged, WIDTH), _caption(result, more), *legend]
    return np.vstack([scan, *map(np.asarray, strips)])


def _join(pictures: list[Pixels], axis: int) -> Pixels:
    """Each is padded to the size of the largest across that axis."""
    size = max(picture.shape[1 - axis] for picture in pictures)
    padded = []
    for picture in pictures:
        short = size - picture.shape[1 - axis]
        sides = (0, short * axis, 0, short * (1 - axis))
        padded.append(cv2.copyMakeBorder(picture, *sides, cv2.BORDER_CONSTANT, value=GROUND))
    return np.asarray(np.concatenate(padded, axis), np.uint8)


def _banner(title: str, judged: wording.Judged, width: int) -> Image.Image:
    strip = Image.new("RGB", (width, BANNER_HEIGHT), palette.OUTCOMES[judged.outcome])
    draw, middle = ImageDraw.Draw(strip), BANNER_HEIGHT / 2
    draw.text((PADDING, middle), title, "white", _font(22), "lm")
    draw.text((width - PADDING, middle), wording.action(judged), "white", _font(22), "rm")
    return strip


def _legend(layers: list[LayerResult]) -> Image.Image:
    """Each layer's tint with its probability in figures, so that colour is never needed."""
    strip = Image.new("RGB", (WIDTH, LEGEND_HEIGHT), GROUND)
    draw, step = ImageDraw.Draw(strip), (WIDTH - 2 * PADDING) / len(layers)
    draw.text((PADDING, 10), "DR probability by layer, inner to outer", INK, _font(13))
    for index, layer in enumerate(layers):
        if layer.dr_probability is not None:
            left, label = PADDING + index * step, wording.percent(layer.dr_probability)
            draw.rectangle((left, 32, left + step - 6, 40), palette.tint(layer.dr_probability))
            draw.text((left, 44), f"{layer.name} {label}", INK, _font(14))
    return strip


def _caption(result: Result, more: list[str]) -> Image.Image:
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


def _lines(paragraphs: list[tuple[str, palette.Colour]]) -> Image.Image:
    lines = [(line, ink) for words, ink in paragraphs for line in wrap(words, LINE_CHARACTERS)]
    strip = Image.new("RGB", (WIDTH, len(lines) * LINE_HEIGHT + 2 * PADDING), GROUND)
    draw = ImageDraw.Draw(strip)
    for index, (line, ink) in enumerate(lines):
        draw.text((PADDING, PADDING + index * LINE_HEIGHT), line, ink, _font(16))
    return strip


def _encode(rgb: Pixels, metadata: PngInfo) -> bytes:
    """OpenCV encodes twice as fast as Pillow, but writes no text."""
    png = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _FASTEST)[1].tobytes()
    text = io.BytesIO()
    for kind, content, _ in metadata.chunks:
        putchunk(text, kind, content)
    return png[:_HEADER_BYTES] + text.getvalue() + png[_HEADER_BYTES:]


def _metadata(judged: wording.Judged, model: ModelInfo) -> PngInfo:
    metadata = PngInfo()
    metadata.add_text("Description", wording.conclusion(judged))
    metadata.add_text("Software", f"octdr model {model.version}")
    metadata.add_text("Disclaimer", model.intended_use)
    return metadata


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_files_ttf["SourceSansPro"], size)
