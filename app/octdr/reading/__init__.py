"""From a file's bytes to B-scans."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from octdr.errors import UnreadableFileError
from octdr.result import ScanInfo
from octdr.scan import Scan


@dataclass(frozen=True)
class Recording:
    """A file's frames, each decoded only when it is asked for."""

    image: Image.Image
    frames: int = 1

    def scan(self, frame: int) -> Scan:
        info = ScanInfo(width=self.image.width, height=self.image.height, frame=frame)
        return Scan(np.asarray(self.image.convert("L")), info)


def open_recording(data: bytes) -> Recording:
    try:
        return Recording(Image.open(io.BytesIO(data)))
    except OSError as error:
        raise UnreadableFileError("This is not an image. Send a PNG or a JPEG.") from error
