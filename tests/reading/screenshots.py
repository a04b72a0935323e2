"""B-scans as viewers show them."""

import cv2
import numpy as np

from octdr.result import Crop
from octdr.simulation.randomness import texture

SIX_BOUNDARIES = [0, 1, 3, 5, 8, 12]


def fundus(side, seed=0):
    """A grey localizer image: mottled, darker at the rim, with vessels."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    image = 150 - 45 * (x**2 + y**2) + 10 * texture(rng, (side, side), (side / 15, side / 15))
    for _ in range(12):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.2, 30))
        path = np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), axis=0) / 40
        cv2.polylines(image, [((path + 0.6) * side).astype(np.int32)], False, (60,), 3)
    return np.clip(image + rng.normal(0, 4, image.shape), 0, 255).astype(np.uint8)


def fundus_photograph(side, seed=0):
    """An orange disc on black."""
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    grey = fundus(side, seed) * (x**2 + y**2 < 0.95)
    return (grey[..., None] * np.array([1.4, 0.7, 0.3])).clip(0, 255).astype(np.uint8)


def beside_localizer(pixels):
    """As Spectralis exports: a square fundus image touching the B-scan."""
    height, width = pixels.shape
    crop = Crop(left=height, top=0, width=width, height=height)
    return np.hstack([fundus(height), pixels]), crop


def in_a_window(pixels, background=(212, 208, 200)):
    """A whole screen: title bar, patient list, localizer, captions and the B-scan."""
    height, width = pixels.shape
    screen = np.full((height + 450, width + 700, 3), background, np.uint8)
    screen[:40] = (20, 60, 140)
    ink = (0, 0, 0) if np.mean(background) > 128 else (255, 255, 255)
    for row in range(70, len(screen), 18):
        cv2.putText(screen, "Visit 2024-01-02 OD Macula", (8, row), 0, 0.45, ink, 1, cv2.LINE_AA)
    for row in (100, height + 200, height + 220):
        cv2.putText(screen, "Line 6 mm, averaged " * 3, (620, row), 0, 0.5, ink, 1, cv2.LINE_AA)
    screen[150:470, 270:590] = fundus(320)[..., None]
    screen[131 : 131 + height, 613 : 613 + width] = pixels[..., None]
    return screen, Crop(left=613, top=131, width=width, height=height)


def in_a_margin(pixels, level=255, margin=60):
    height, width = pixels.shape
    crop = Crop(left=margin, top=margin, width=width, height=height)
    return np.pad(pixels, margin, constant_values=level), crop


def with_overlay(pixels, curves, colours=((255, 0, 0), (0, 255, 0))):
    """Boundary lines in the first colour; a cursor and a caption on the retina in the second."""
    image, (line, cursor) = np.dstack([pixels] * 3), colours
    for curve in curves:
        trace(image, curve, line)
    middle = pixels.shape[1] // 2
    image[:, middle : middle + 2] = cursor
    place = middle + 40, int(np.nanmean(curves))
    cv2.putText(image, "254 um", place, 0, 0.5, cursor, 1, cv2.LINE_AA)
    return image


def trace(image, curve, colour, smoothing=cv2.LINE_8):
    points = np.column_stack([np.arange(len(curve)), curve])[~np.isnan(curve)]
    cv2.polylines(image, [points.round().astype(np.int32)], False, colour, 1, smoothing)
