"""The work itself, as done inside a worker."""

import io
from collections.abc import Iterator

from PIL import Image

from octdr.errors import FileAccessError, TooLargeError, as_octdr_error
from octdr.pipeline import Examination, Pipeline, VisitExamination, examine_visit
from octdr.reading.limits import MAX_UPLOAD_BYTES, check_bytes
from octdr.reading.sources import pack
from octdr.reporting import write_report
from octdr.result import Result, Visit
from octdr.simulation import simulate
from octdr.workers.jobs import Answer, Diagnose, ExamineVisit, OnDisk, Reply, Segment, Summary


def warm_up(pipeline: Pipeline) -> int:
    """Diagnose a simulated scan, to prove the bundle and load everything. Gives the file limit."""
    png = io.BytesIO()
    Image.fromarray(simulate().pixels).save(png, "PNG", compress_level=1)
    pipeline.diagnose(png.getvalue())
    return MAX_UPLOAD_BYTES


def perform(pipeline: Pipeline, job: Diagnose | Segment, source: bytes | OnDisk) -> Reply:
    try:
        return _answer(pipeline, job, source if isinstance(source, bytes) else _read(source))
    except Exception as error:
        if _ran_out_of_memory(error):
            return TooLargeError(
                "This file needs more memory than a worker may use. Export the B-scan alone, in "
                "grey and at its own size, or raise OCTDR_WORKER_BYTES."
            )
        return as_octdr_error(error)


def _ran_out_of_memory(error: BaseException | None) -> bool:
    """The reader may have taken it for damage. OpenCV and ONNX Runtime say so only in words."""
    return error is not None and (
        isinstance(error, MemoryError)
        or any(words in str(error) for words in ("Failed to allocate", "bad_alloc"))
        or _ran_out_of_memory(error.__context__)
    )


def _answer(pipeline: Pipeline, job: Diagnose | Segment, data: bytes) -> Answer:
    if isinstance(job, Segment):
        tracing = pipeline.segment(data, job, job.segmenter).model_dump_json().encode()
        return Answer(json=tracing, content=tracing)
    examined: Examination | VisitExamination
    if isinstance(job, ExamineVisit):
        today, priors = _files(job, data, "file"), _files(job, data, "prior")
        examined = examine_visit(pipeline, today, priors, job, job.id, job.stated, job.unexamined)
    else:
        examined = pipeline.examine(data, job, job.id)
    report = write_report(examined, job.format, job.subject)
    is_json = report.media_type == "application/json"
    json = report.content if is_json else report.result.model_dump_json().encode()
    return Answer(json, report.content, report.media_type, report.suffix, _summary(report.result))


def _files(job: ExamineVisit, upload: bytes, wanted: str) -> Iterator[bytes]:
    start = 0
    for field, size in job.files:
        if field == wanted:
            yield upload[start : start + size]
        start += size


def _summary(result: Result | Visit) -> Summary:
    """A visit counts as one diagnosis, with the quality of its worst scan."""
    scans = [result] if isinstance(result, Result) else [s for e in result.eyes for s in e.scans]
    return Summary(
        outcome=result.outcome,
        dr_probability=result.dr_probability if isinstance(result, Result) else None,
        quality_score=min(scan.quality.score for scan in scans),
        problems=tuple(issue.code for scan in scans for issue in scan.quality.problems),
        notes=tuple(issue.code for scan in scans for issue in scan.quality.notes),
    )


def _read(path: OnDisk) -> bytes:
    try:
        if isinstance(path, tuple):
            return pack(path, path[0].parent)
        check_bytes(path.stat().st_size)
        if not (path.is_file() or path.is_dir()):  # A worker's own /dev/stdin carries its jobs.
            raise FileAccessError("This is a pipe or a device. Save the scan to a file first.")
        return path.read_bytes()
    except OSError as error:
        raise FileAccessError(
            f"The file cannot be opened: {error.strerror}. Check its path and its permissions."
        ) from error
