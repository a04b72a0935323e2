"""The one path from a file to a result."""

from octdr.pipeline.diagnosis import Examination, Pipeline

__all__ = ["Examination", "Pipeline"]
