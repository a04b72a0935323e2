"""The one path from a file to a result."""

from octdr.pipeline.diagnosis import Pipeline
from octdr.pipeline.examination import Examination
from octdr.pipeline.visit import VisitExamination, examine_visit

__all__ = ["Examination", "Pipeline", "VisitExamination", "examine_visit"]
