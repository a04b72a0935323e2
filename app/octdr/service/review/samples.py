"""Simulated scans for trying the page. Imported on first use, because it loads numpy."""

import io
from functools import cache

from PIL import Image

from octdr.simulation import Condition, Scanner, simulate

_SCANNER = Scanner(width=768, lateral_um=7.8)
_LINES = {
    "healthy": (0, Condition.HEALTHY, _SCANNER),
    "oedema": (0, Condition.OEDEMA, _SCANNER),
    "other": (0, Condition.NEOVASCULAR, _SCANNER),
    "weak": (0, Condition.HEALTHY, Scanner(signal_loss=0.8, background_noise=0.1)),
}


@cache
def sample(name: str) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(simulate(*_LINES[name]).pixels).save(buffer, "PNG")
    return buffer.getvalue()
