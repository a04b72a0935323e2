"""The result as JSON, which never names the patient."""

from octdr.pipeline import Examination


def write(examination: Examination, subject: str | None) -> bytes:
    return examination.result.model_dump_json().encode()
