"""The one path from a file to a result."""

from octdr.pipeline.diagnosis import Pipeline
from octdr.pipeline.examination import Examination

__all__ = ["Examination", "Pipeline"]
