"""Runs one exported network."""

from typing import NamedTuple

import numpy as np

from octdr.arrays import Floats
from octdr.inference import open_session


class Prediction(NamedTuple):
    """Each array has one entry for each two columns of the input."""

    rows: Floats
    spread: Floats
    """Mean deviation of each boundary's distribution, in input rows."""
    column_values: Floats
    lesions: Floats = np.zeros(0)
    """The tracer's: (lesions, columns, rows)"""
    overlay: Floats = np.zeros(0)
    """The tracer's: (columns, rows), the log-odds of an overlay. Empty in format 1."""


class Network:
    def __init__(self, onnx: bytes) -> None:
        self._session = open_session(onnx)

    def __call__(self, view: Floats) -> Prediction:
        image = np.ascontiguousarray(view.T, np.float32)
        return Prediction(*self._session.run(None, {"image": image}))
