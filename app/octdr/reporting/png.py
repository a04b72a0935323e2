"""The overlay as a PNG, with a caption so that it still makes sense once pasted elsewhere."""

import io
from functools import cache
from textwrap import wrap

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo, putchunk

from octdr.arrays import Pixels
from octdr.pipeline import Examination
from octdr.reporting import facts, overlay, palette, wording
from octdr.result import LayerResult, Result

WIDTH = 1024
SHORTEST, TALLEST = 320, 768
"""The scan keeps its shape between these heights, and is stretched to them otherwise."""
PADDING, BANNER_HEIGHT, LEGEND_HEIGHT, LINE_HEIGHT = 16, 48, 64, 21
LINE_CHARACTERS = 132
GROUND, INK = (17, 24, 39), (229, 231, 235)
_FASTEST = (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_SUB)
_HEADER_BYTES = 8 + 25
"""Every PNG starts with its signature and its IHDR chunk. Text chunks may come straight after."""


def write(examination: Examination, subject: str | None) -> bytes:
    result = examination.result
    rows, columns = examination.scan.pixels.shape
    height = min(max(round(WIDTH * rows / columns), SHORTEST), TALLEST)
    scan = overlay.paint(overlay.view(examination, WIDTH, height), examination)
    legend = [] if result.dr_probability is None else [_legend(result.layers)]
    strips = [_banner(result), *legend, _caption(result)]
    return _encode(np.vstack([scan, *map(np.asarray, strips)]), _metadata(result))


def _banner(result: Result) -> Image.Image:
    verdict, middle = wording.VERDICTS[result.outcome], BANNER_HEIGHT / 2
    strip = Image.new("RGB", (WIDTH, BANNER_HEIGHT), palette.OUTCOMES[result.outcome])
    draw = ImageDraw.Draw(strip)
    draw.text((PADDING, middle), verdict.headline, "white", _font(22), "lm")
    draw.text((WIDTH - PADDING, middle), verdict.action, "white", _font(22), "rm")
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


def _caption(result: Result) -> Image.Image:
    shown = [facts.eye(result.scan), *facts.assessment(result)]
    paragraphs = [
        " ".join(f"{fact.label}: {fact.text}." for fact in shown),
        wording.meaning(result),
        *wording.advice(result),
        wording.provenance(result.model),
    ]
    lines = [line for paragraph in paragraphs for line in wrap(paragraph, LINE_CHARACTERS)]
    strip = Image.new("RGB", (WIDTH, len(lines) * LINE_HEIGHT + 2 * PADDING), GROUND)
    draw = ImageDraw.Draw(strip)
    for index, line in enumerate(lines):
        draw.text((PADDING, PADDING + index * LINE_HEIGHT), line, INK, _font(15))
    return strip


def _encode(rgb: Pixels, metadata: PngInfo) -> bytes:
    """OpenCV encodes twice as fast as Pillow, but writes no text."""
    png = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _FASTEST)[1].tobytes()
    text = io.BytesIO()
    for kind, content, _ in metadata.chunks:
        putchunk(text, kind, content)
    return png[:_HEADER_BYTES] + text.getvalue() + png[_HEADER_BYTES:]


def _metadata(result: Result) -> PngInfo:
    metadata = PngInfo()
    metadata.add_text("Description", wording.conclusion(result))
    metadata.add_text("Software", f"octdr model {result.model.version}")
    metadata.add_text("Disclaimer", result.model.intended_use)
    return metadata


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
