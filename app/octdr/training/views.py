"""Altered copies of a scan: to train on, and to test that an outcome survives them."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageFilter

from octdr.anatomy import Boundary
from octdr.arrays import Floats, Pixels
from octdr.simulation.randomness import log_uniform
from octdr.simulation.scanner import speckle

LINED = [
    Boundary.ILM,
    Boundary.NFL_GCL,
    Boundary.IPL_INL,
    Boundary.INL_OPL,
    Boundary.OPL_ONL,
    Boundary.BM,
]
"""The boundaries that viewers commonly draw."""
COLOURS = [(255, 0, 0), (0, 255, 0), (0, 128, 255), (255, 255, 0), (255, 0, 255), (0, 255, 255)]


class Traced(NamedTuple):
    pixels: Pixels
    curves: Floats
    """(6, columns): the rows of the `LINED` boundaries."""


View = Callable[[Traced], Pixels]


def original(scan: Traced) -> Pixels:
    return scan.pixels


def mirrored(pixels: Pixels) -> Pixels:
    return np.ascontiguousarray(pixels[:, ::-1])


def resized(pixels: Pixels, across: float, down: float) -> Pixels:
    method = cv2.INTER_AREA if across * down < 1 else cv2.INTER_CUBIC
    size = (max(round(pixels.shape[1] * across), 1), max(round(len(pixels) * down), 1))
    return np.asarray(cv2.resize(pixels, size, interpolation=method))


def with_gamma(pixels: Pixels, gamma: float) -> Pixels:
    tones = np.rint(255 * (np.arange(256) / 255) ** gamma).astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, tones))


def as_jpeg(pixels: Pixels, quality: int) -> Pixels:
    _, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))


def sharpened(pixels: Pixels, radius: float = 2, percent: int = 150) -> Pixels:
    return np.asarray(Image.fromarray(pixels).filter(ImageFilter.UnsharpMask(radius, percent)))


def brightened(pixels: Pixels, gain: float) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=gain))


def turned(pixels: Pixels, degrees: float) -> Pixels:
    return np.asarray(Image.fromarray(pixels).rotate(degrees, Image.Resampling.BILINEAR))


def with_motion(pixels: Pixels, rows: float, cycles: float) -> Pixels:
    """Each column is shifted in depth, by a sine of this amplitude."""
    y, x = np.mgrid[: len(pixels), : pixels.shape[1]].astype(np.float32)
    y += rows * np.sin(x[0] * (2 * np.pi * cycles / x.shape[1]))
    return np.asarray(cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def with_lines(
    pixels: Pixels, curves: Floats, dash: int = 0, coloured: bool = False, grey: int = 255
) -> Pixels:
    """Hairlines on six curves, `grey` unless `coloured`, with dashes of this length if any."""
    image = np.dstack([pixels] * 3) if coloured else pixels.copy()
    columns = np.arange(image.shape[1])
    for rows, colour in zip(curves, COLOURS, strict=True):
        drawn = ~np.isnan(rows) & (columns // dash % 2 == 0 if dash else True)
        y = np.rint(rows[drawn]).astype(int).clip(0, len(image) - 1)
        image[y, drawn] = colour if coloured else grey
    return image


def grainier(pixels: Pixels) -> Pixels:
    """As from a scanner that averages fewer frames, mirrored."""
    rng = _seeded_by(pixels)
    small = resized(mirrored(pixels), min(rng.uniform(500, 800) / pixels.shape[1], 1), 1)
    noise = speckle(rng, small.shape, (rng.uniform(1, 1.6), rng.uniform(1, 1.4)))
    bright = float(np.percentile(small[small < 250], 99)) if small.min() < 250 else 0
    noisy = small + rng.uniform(0.05, 0.14) * bright * noise
    return with_gamma(np.clip(noisy, 0, 255).astype(np.uint8), log_uniform(rng, 0.7, 1.4))


def softer(pixels: Pixels) -> Pixels:
    """As from a coarser scanner, or a smaller export."""
    rng = _seeded_by(pixels[::-1])
    small = resized(pixels, rng.uniform(0.5, 0.9), rng.uniform(0.65, 1))
    small = _restless(small, rng)
    return as_jpeg(with_gamma(small, log_uniform(rng, 0.65, 1.5)), int(rng.integers(65, 96)))


def sharper(pixels: Pixels) -> Pixels:
    rng = _seeded_by(pixels[1:])
    return _restless(sharpened(pixels, rng.uniform(1, 4), int(rng.integers(80, 220))), rng)


def brighter(pixels: Pixels) -> Pixels:
    rng = _seeded_by(pixels[2:])
    return _restless(brightened(pixels, rng.uniform(1.3, 2.5)), rng)


def _restless(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    if rng.random() < 0.4:
        pixels = with_motion(pixels, rng.uniform(1.5, 5), rng.uniform(4, 14))
    return turned(pixels, rng.uniform(-12, 12)) if rng.random() < 0.25 else pixels


def _seeded_by(pixels: Pixels) -> np.random.Generator:
    return np.random.default_rng(pixels.sum(axis=1))


TRAINING_VIEWS: dict[str, View] = {
    "original": original,
    "grainier": lambda scan: grainier(scan.pixels),
    "softer": lambda scan: softer(scan.pixels),
    "sharper": lambda scan: sharper(scan.pixels),
    "brighter": lambda scan: brighter(scan.pixels),
}
STRESS_VIEWS: dict[str, View] = {
    "mirrored": lambda scan: mirrored(scan.pixels),
    "resized to 75%": lambda scan: resized(scan.pixels, 0.75, 0.75),
    "gamma 1.25": lambda scan: with_gamma(scan.pixels, 1.25),
    "JPEG quality 70": lambda scan: as_jpeg(scan.pixels, 70),
    "dashed white lines": lambda scan: with_lines(*scan, dash=4),
    "black lines": lambda scan: with_lines(*scan, grey=0),
    "coloured lines, as JPEG 90": lambda scan: as_jpeg(with_lines(*scan, coloured=True), 90),
    "unsharp mask": lambda scan: sharpened(scan.pixels),
    "brightness doubled": lambda scan: brightened(scan.pixels, 2),
    "turned by 12°": lambda scan: turned(scan.pixels, 12),
    "motion of ±3 px": lambda scan: with_motion(scan.pixels, 3, 8),
    "8 black rows added": lambda scan: np.pad(scan.pixels, ((8, 0), (0, 0))),
}
VIEWS = TRAINING_VIEWS | STRESS_VIEWS
