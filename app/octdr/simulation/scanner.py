"""What a scanner does to reflectivity: blur, signal loss, speckle and tone."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from octdr.arrays import Floats, Pixels
from octdr.simulation.randomness import log_uniform, texture

NOISE_FLOOR_SHARPNESS = 14
"""How abruptly weak tissue sinks into the noise floor on the logarithmic display."""


@dataclass(frozen=True)
class Scanner:
    """The defaults resemble an averaged 6 mm line scan. Levels are shares of white."""

    width: int = 512
    height: int = 496
    axial_um: float = 3.9
    lateral_um: float = 11.7
    blur_um: float = 3.0
    signal_loss: float = 0.05
    tissue_noise: float = 0.06
    background_noise: float = 0.04
    grain: tuple[float, float] = (1.0, 1.0)
    black: float = 0.08
    white: float = 0.9
    gamma: float = 1.1

    def image(self, reflectivity: Floats, rng: Generator) -> Pixels:
        sharp = reflectivity.astype(np.float32)
        blurred = cv2.GaussianBlur(sharp, (0, 0), 0.6, sigmaY=self.blur_um / self.axial_um)
        vignette = 1 + 0.7 * texture(rng, (1, self.width), (1, self.width / 2.5))
        above_floor = (blurred - self.signal_loss * np.maximum(vignette, 0)) * NOISE_FLOOR_SHARPNESS
        signal = np.log1p(np.exp(above_floor)) / NOISE_FLOOR_SHARPNESS
        spread = self.tissue_noise - self.background_noise
        noise = self.background_noise + spread * np.minimum(2.5 * signal, 1)
        signal += noise * speckle(rng, signal.shape, self.grain)
        level = np.clip(self.black + (self.white - self.black) * signal, 0, 1)
        return np.asarray(255 * level**self.gamma + 0.5, np.uint8)


def speckle(rng: Generator, shape: tuple[int, ...], grain: tuple[float, float]) -> Floats:
    """Noise of zero mean and about unit variance, skewed at random as log-scaled speckle is."""
    noise = texture(rng, shape, grain)
    return noise + np.float32(rng.uniform(-0.15, 0.15)) * (noise * noise - 1)


def random_scanner(rng: Generator) -> Scanner:
    """From 2 to 7 µm a pixel in depth, and from 3 to 12 mm across."""
    field_um = rng.choice([6000, 9000, rng.uniform(3000, 12000)], p=[0.4, 0.15, 0.45])
    width, axial_um = int(rng.integers(400, 720)), log_uniform(rng, 2, 7)
    noise = log_uniform(rng, 0.02, 0.2)
    return Scanner(
        width=width,
        height=int(rng.uniform(1500, 2200) / axial_um),
        axial_um=axial_um,
        lateral_um=float(field_um / width),
        blur_um=rng.uniform(2, 5.5),
        signal_loss=min(rng.exponential(0.09), 0.38),
        tissue_noise=noise,
        background_noise=noise * rng.uniform(0.25, 1.2),
        grain=(log_uniform(rng, 3, 8) / axial_um, rng.uniform(0.8, 1.8)),
        black=rng.uniform(-0.08, 0.25),
        white=rng.uniform(0.65, 1.2),
        gamma=log_uniform(rng, 0.8, 1.7),
    )
