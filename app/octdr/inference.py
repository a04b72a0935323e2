"""Opens an ONNX network."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


@contextmanager
def environment_restored() -> Iterator[None]:
    """Undo what loading a library sets in the environment, which belongs to the host program."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@environment_restored()
def open_session(onnx: bytes) -> "InferenceSession":
    """On one thread: the workers are what runs in parallel."""
    # It would otherwise report to its maker, and keep a device id on disk.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for each input size.
    return onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
