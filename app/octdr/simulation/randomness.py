"""Smooth random shapes that the rest of the simulator is built from."""

import cv2
import numpy as np
from numpy.random import Generator

from octdr.arrays import Floats


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def texture(rng: Generator, shape: tuple[int, ...], grain: tuple[float, float]) -> Floats:
    """Noise of about unit variance whose blobs are `grain` (rows, columns) in size."""
    knots = [int(size / max(step, 1)) + 2 for size, step in zip(shape, grain, strict=True)]
    coarse = rng.standard_normal(knots, dtype=np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC))


def ripple(rng: Generator, x_um: Floats, wavelength_um: float) -> Floats:
    """A smooth random curve of about unit variance along evenly spaced `x_um`."""
    grain = wavelength_um / abs(x_um[1] - x_um[0])
    curve: Floats = texture(rng, (1, len(x_um)), (1, grain))[0]
    return curve


def bell(x_um: Floats, centre_um: float, width_um: float, power: float = 2) -> Floats:
    """1 at the centre and 1/e at `width_um` from it; a higher power has a flatter top."""
    return np.exp(-np.minimum(np.abs((x_um - centre_um) / width_um) ** power, 30))


def dome(x_um: Floats, centre_um: float, radius_um: float, power: float = 1) -> Floats:
    """1 at the centre and 0 beyond the radius; a lower power has steeper sides."""
    return np.asarray(np.maximum(1 - ((x_um - centre_um) / radius_um) ** 2, 0) ** power)
