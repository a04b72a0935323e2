"""The result as JSON, which never names the patient."""

from octdr.pipeline import Examination, VisitExamination


def write(examination: Examination | VisitExamination, subject: str | None) -> bytes:
    return examination.result.model_dump_json().encode()


write_visit = write
