"""Random changes that make one scanner's view look like another's."""

import cv2
import numpy as np
from numpy.random import Generator

from octdr.arrays import Floats, Mask
from octdr.simulation.randomness import log_uniform, texture
from octdr.simulation.scanner import speckle


def retone(view: Floats, rng: Generator, max_noise: float) -> Floats:
    """Change sharpness, speckle and tone. `max_noise` is a share of the view's own spread."""
    level = view / 255
    if rng.random() < 0.3:
        level = np.asarray(cv2.GaussianBlur(level, (0, 0), rng.uniform(0.4, 1.1)))
    level *= 1 + rng.uniform(0, 0.12) * texture(rng, level.shape, (90, 70))
    if rng.random() < 0.6:
        grain = (rng.uniform(0.8, 1.7), rng.uniform(0.7, 1.7))
        level += max_noise * rng.random() ** 1.5 * level.std() * speckle(rng, level.shape, grain)
    level = level * log_uniform(rng, 0.7, 1.3) + rng.uniform(-0.06, 0.08)
    return np.asarray(255 * np.clip(level, 0, 1) ** log_uniform(rng, 0.7, 1.45), np.float32)


def add_wedges(view: Floats, surface: Floats, floor: Floats, rng: Generator) -> Mask:
    """Paint the flat margins that registration leaves, and return the columns that they cover.

    `surface` and `floor` are the retina's rows in each column of the view.
    """
    height, width = view.shape
    y, x = np.arange(height)[:, None], np.arange(width)
    fill, slope = rng.choice([255, 0], p=[0.7, 0.3]), rng.normal(0, 0.06) * x
    if rng.random() < 0.7:
        view[y < slope + rng.uniform(0.2, 0.95) * np.min(surface - slope)] = fill
    if rng.random() < 0.5:
        lowest = np.max(floor - slope) + 6
        view[y > slope + lowest + rng.uniform(0.1, 1) * (height - lowest)] = fill
    covered = np.zeros(width, bool)
    if rng.random() < 0.4:
        covered = (x < rng.uniform(0.01, 0.15) * width)[:: rng.choice([-1, 1])]
        view[:, covered] = fill
    return covered
