"""The image network: what a retina looks like as a whole, and the signs that have no outline.

It sees the macula alone, flattened and on a common grey scale. Shown whole images, a network
learns to tell scanners apart instead.
"""

import json
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from octdr.anatomy import Boundary
from octdr.arrays import Floats
from octdr.inference import open_session
from octdr.markers.macula import RPE_REFLECTIVITY, Macula
from octdr.segmentation.curves import resample, smooth

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

STRIP_SHAPE = (96, 208)
ROW_UM, COLUMN_UM = 6.0, 24.0
BM_ROW = 88
ABOVE_ILM_UM = 40.0
"""Enough to show a membrane, and too little to show the scanner's background noise."""
VITREOUS_LEVEL = 0.25
"""The RPE is 1 above it. What is not shown is 0."""
HELD_OUT_KEY = "held_out"
"""ONNX metadata: the member that never saw the patient of each training file, by its digest."""
DIGEST_LENGTH = 16


class Output(IntEnum):
    """The first three are a softmax's logits, and the others are log-odds of their own."""

    NO_DR = 0
    DR = 1
    OTHER = 2
    EPIRETINAL_MEMBRANE = 3
    MACULAR_HOLE = 4


def appearance_strip(macula: Macula) -> Floats:
    """`STRIP_SHAPE`, with the fovea in the middle and BM level."""
    height, width = STRIP_SHAPE
    x_um = (np.arange(width) - (width - 1) / 2) * COLUMN_UM
    columns = np.interp(x_um, macula.x_um, np.arange(len(macula.x_um))).astype(np.float32)
    outline = np.array([macula.rows[Boundary.ILM], smooth(macula.rows[Boundary.BM], 2)])
    ilm, bm = resample(outline, columns).astype(np.float32)
    rows = bm + (np.arange(height, dtype=np.float32)[:, None] - BM_ROW) * (ROW_UM / macula.row_um)
    grid = columns[None].repeat(height, axis=0), rows.astype(np.float32, copy=False)
    strip = cv2.remap(macula.reflectivity, *grid, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    shown = rows > ilm - ABOVE_ILM_UM / macula.row_um
    shown &= (x_um >= macula.x_um[0]) & (x_um <= macula.x_um[-1])
    return np.asarray(((strip / RPE_REFLECTIVITY).clip(-0.2, 1.5) + VITREOUS_LEVEL) * shown)


class AppearanceNetwork:
    """One network, distilled from an ensemble whose members each left out a fold of patients.

    It has learned from every training file, so those are fitted to and scored by the members.
    """

    def __init__(self, served_onnx: bytes, members_onnx: bytes) -> None:
        self._served, self._members_onnx = open_session(served_onnx), members_onnx

    @cached_property
    def _members(self) -> "InferenceSession":
        return open_session(self._members_onnx)

    @cached_property
    def _held_out(self) -> dict[str, int]:
        return dict(json.loads(self._members.get_modelmeta().custom_metadata_map[HELD_OUT_KEY]))

    def member_for(self, sha256: str) -> int | None:
        """The member that never saw this file's patient. None if it is no training file."""
        return self._held_out.get(sha256[:DIGEST_LENGTH])

    def __call__(self, macula: Macula, member: int | None = None) -> Floats:
        """The logit of each `Output`."""
        session = self._served if member is None else self._members
        (logits,) = session.run(None, {"strip": appearance_strip(macula)})
        return np.asarray(logits[member or 0], float)
