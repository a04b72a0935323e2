"""Simulated scans as files."""

import io

from PIL import Image

from octdr.simulation import Condition, simulate


def encode(pixels, format="PNG", **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format, **options)
    return buffer.getvalue()


def simulated_png(condition=Condition.HEALTHY, seed=0):
    return encode(simulate(seed, condition).pixels)
