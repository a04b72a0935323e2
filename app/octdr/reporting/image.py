"""Adds the grey B-scan to a result, for viewers that cannot decode DICOM or TIFF."""

import io
from base64 import b64encode
from dataclasses import replace

from PIL import Image

from octdr.pipeline import Examination


def with_image(examination: Examination) -> Examination:
    buffer = io.BytesIO()
    # Speckle hardly compresses, so a higher level only costs time.
    Image.fromarray(examination.scan.pixels).save(buffer, "PNG", compress_level=1)
    image = b64encode(buffer.getvalue()).decode()
    return replace(examination, result=examination.result.model_copy(update={"image": image}))
