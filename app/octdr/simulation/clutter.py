"""Images that hold no retina, and the marks that viewers draw over ones that do."""

import cv2
import numpy as np
from numpy.random import Generator

from octdr.arrays import Floats, Pixels
from octdr.simulation.randomness import log_uniform, texture

_CHARACTERS = list("ABCDEFGHILMNORSTabcdeghilmnorstu0123456789 :/")


def random_picture(rng: Generator, shape: tuple[int, int]) -> Pixels:
    """A random stack of clouds, bands, shapes, vessels, text and noise."""
    picture = np.full(
        shape, rng.choice([0, 255 * rng.random() ** 2, 255], p=[0.3, 0.6, 0.1]), np.float32
    )
    painters = (_clouds, _bands, _shapes, _vessels, _text)
    for index in rng.choice(len(painters), rng.integers(0, 5), p=[0.3, 0.22, 0.2, 0.16, 0.12]):
        picture = painters[index](picture, rng).astype(np.float32)
    if rng.random() < 0.5:
        picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), log_uniform(rng, 0.4, 3)))
    picture += log_uniform(rng, 0.3, 40) * texture(rng, shape, (1, 1))
    return np.clip(picture, 0, 255).astype(np.uint8)


def random_fundus(rng: Generator, shape: tuple[int, int]) -> Pixels:
    """The fundus seen from the front: one photograph, or tiles of en-face slabs."""
    down, across = rng.integers(1, 4, 2) if rng.random() < 0.5 else (1, 1)
    gap, fill = int(rng.integers(0, 7)), int(rng.choice([0, 255]))
    tiles = [
        [np.pad(_fundus(rng), gap, constant_values=fill) for _ in range(across)]
        for _ in range(down)
    ]
    picture = cv2.resize(np.block(tiles), shape[::-1], interpolation=cv2.INTER_AREA)
    return np.clip(picture, 0, 255).astype(np.uint8)


def _fundus(rng: Generator) -> Floats:
    y, x = np.mgrid[-1:1:128j, -1:1:128j].astype(np.float32)
    picture = rng.uniform(50, 170) + rng.uniform(3, 25) * texture(rng, x.shape, (40, 40))
    for gain, size in ((rng.uniform(-70, 0), 0.2), (rng.uniform(-60, 120), 0.13)):
        left, top = rng.normal(0, [0.4, 0.15]).tolist()  # The fovea, then the disc.
        picture += gain * np.exp(-((x - left) ** 2 + (y - top) ** 2) / size**2)
    picture += rng.uniform(0.2, 0.9) * (_vessels(picture.copy(), rng) - picture)
    picture += log_uniform(rng, 1, 45) * texture(rng, x.shape, (1, rng.choice([1, 1, 2, 30])))
    return np.asarray(picture * (x * x + y * y < rng.choice([0.9, 1.3, 3, 3])))


def draw_marks(pixels: Pixels, rng: Generator) -> Pixels:
    """A cursor, an icon and a caption, as exports carry."""
    marked, (height, width) = pixels.copy(), pixels.shape
    grey, cursor = int(rng.integers(90, 256)), int(rng.integers(width))
    if rng.random() < 0.4:
        marked[:, cursor] = (marked[:, cursor].astype(int) + grey) // 2
    left, top = int(rng.choice([0.03, 0.86]) * width), int(rng.choice([0.02, 0.82]) * height)
    corner = (left + width // 9, top + height // 7)
    cv2.rectangle(marked, (left, top), corner, (grey,), int(rng.choice([1, 1, -1])))
    write_text(
        marked, rng, (int(rng.integers(width)), int(rng.choice([0.06, 0.98]) * height)), grey
    )
    return marked


def _clouds(picture: Floats, rng: Generator) -> Floats:
    stretch, roughness = log_uniform(rng, 0.4, 5), rng.uniform(0.2, 1.2)
    cloud = np.sum(
        [
            (g / 64) ** roughness * texture(rng, picture.shape, (g, g * stretch))
            for g in (3, 8, 24, 64)
        ],
        axis=0,
    )
    if rng.random() < 0.4:
        cloud = np.tanh(4 * cloud)
    return np.asarray(0.5 * picture + rng.uniform(20, 90) + rng.uniform(10, 60) * cloud)


def _bands(picture: Floats, rng: Generator) -> Floats:
    """Horizons and stripes: the things most easily taken for a retina."""
    height, width = picture.shape
    curve = rng.uniform(0, 14) * texture(rng, (1, width), (1, rng.uniform(20, 150)))
    depth = np.arange(height)[:, None] - rng.uniform(0.1, 0.8) * height + curve
    profile = texture(rng, (1, 64), (1, log_uniform(rng, 2, 40)))[0]
    extent = log_uniform(rng, 3, 2 * height)
    stripes = np.interp(depth, np.linspace(0, extent, 64), rng.uniform(90, 200) + 50 * profile)
    return np.where((depth > 0) & (depth < extent), stripes, picture)


def _shapes(picture: Floats, rng: Generator) -> Floats:
    for _ in range(rng.integers(1, 14)):
        x, y, across, down = (int(value) for value in rng.random(4) * max(picture.shape))
        grey, line = (rng.uniform(0, 255),), int(rng.choice([-1, -1, 1, 3]))
        if rng.random() < 0.5:
            cv2.rectangle(picture, (x, y), (across, down), grey, line)
        else:
            cv2.ellipse(
                picture, (x, y), (across // 2, down // 3), rng.uniform(0, 180), 0, 360, grey, line
            )
    return picture


def _vessels(picture: Floats, rng: Generator) -> Floats:
    grey, start = (rng.choice([20, 230]).item(),), rng.random(2) * picture.shape[::-1]
    for _ in range(rng.integers(3, 25)):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.25, 30))
        path = start + np.cumsum(6 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
        cv2.polylines(picture, [path.astype(np.int32)], False, grey, int(rng.integers(1, 3)))
    return picture


def _text(picture: Floats, rng: Generator) -> Floats:
    page, grey = np.clip(picture, 0, 255).astype(np.uint8), 255 if picture.mean() < 128 else 0
    for row in range(int(rng.integers(5, 80)), len(picture), int(rng.integers(8, 60))):
        write_text(page, rng, (int(rng.integers(20)), row), grey)
    return page.astype(np.float32)


def write_text(image: Pixels, rng: Generator, origin: tuple[int, int], grey: int) -> None:
    words = "".join(rng.choice(_CHARACTERS, rng.integers(3, 30)))
    cv2.putText(image, words, origin, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.2, 0.45), (grey,))
