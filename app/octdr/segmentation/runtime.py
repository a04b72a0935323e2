"""Runs one exported network."""

import os
from typing import NamedTuple

import numpy as np

from octdr.arrays import Floats


class Prediction(NamedTuple):
    """Each array has one entry for each two columns of the input."""

    rows: Floats
    spread: Floats
    """Mean deviation of each boundary's distribution, in input rows."""
    column_values: Floats
    lesions: Floats
    """(lesions, columns, rows)"""


class Network:
    def __init__(self, onnx: bytes) -> None:
        # It would otherwise report to its maker, and keep a device id on disk.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for each strip size.
        self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])

    def __call__(self, view: Floats) -> Prediction:
        image = np.ascontiguousarray(view.T, np.float32)
        return Prediction(*self._session.run(None, {"image": image}))
