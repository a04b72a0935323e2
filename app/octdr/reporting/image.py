"""Adds the grey B-scan to a result, for viewers that cannot decode DICOM or TIFF."""

from base64 import b64encode
from dataclasses import replace

import cv2

from octdr.pipeline import Examination


def with_image(examination: Examination) -> Examination:
    _, png = cv2.imencode(".png", examination.scan.pixels)
    image = b64encode(png.tobytes()).decode()
    return replace(examination, result=examination.result.model_copy(update={"image": image}))
