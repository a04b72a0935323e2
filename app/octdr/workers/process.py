"""A worker's program. Its standard input is a socket, on which it takes jobs and answers them."""

import ctypes
import gc
import io
import os
import pickle
import resource
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress

from PIL import Image

from octdr.errors import FileAccessError, TooLargeError, as_octdr_error
from octdr.pipeline import Pipeline, examine_visit
from octdr.reading.limits import MAX_UPLOAD_BYTES, check_bytes
from octdr.reading.sources import pack
from octdr.reporting import write_report
from octdr.result import Result, Visit
from octdr.simulation import simulate
from octdr.workers.jobs import LENGTH_BYTES, Answer, Job, OnDisk, Reply, Summary

PR_SET_PDEATHSIG = 1


def main() -> None:
    die_with_parent(os.getppid())
    with suppress(EOFError, pickle.UnpicklingError, ConnectionError):  # The parent has gone.
        _serve(socket.socket(fileno=sys.stdin.fileno()))


def _serve(parent: socket.socket) -> None:
    def send(message: object) -> None:
        body = pickle.dumps(message)
        parent.sendall(len(body).to_bytes(LENGTH_BYTES) + body)

    jobs = sys.stdin.buffer
    (bundle, memory_bytes), _ = pickle.load(jobs)
    try:  # A simulated scan proves the bundle, and loads everything that a real one needs.
        pipeline, png = Pipeline(bundle), io.BytesIO()
        Image.fromarray(simulate().pixels).save(png, "PNG", compress_level=1)
        pipeline.diagnose(png.getvalue())
    except Exception as error:
        return send(as_octdr_error(error))
    # Decoders print warnings that quote the file, and a core dump would hold all of it.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.freeze()
    gc.enable()
    send(MAX_UPLOAD_BYTES)
    while True:
        job, source = pickle.load(jobs)
        uploaded = isinstance(source, int)
        _limit_memory(memory_bytes + (source if uploaded else MAX_UPLOAD_BYTES))
        send(perform(pipeline, job, jobs.read(source) if uploaded else source))
        # The collector counts objects, not bytes, so a library's cycle could keep several volumes.
        gc.collect()
        gc.freeze()  # What survives belongs to the libraries, and need not be searched again.


def die_with_parent(parent: int) -> None:
    """A busy worker would not notice that its parent was killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # It died before the line above.
        os._exit(1)


def _limit_memory(size: int) -> None:
    """Past this an allocation fails, and only the job with it. Past a container's limit,
    Kubernetes would kill every process."""
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    soft = size if hard == resource.RLIM_INFINITY else min(size, hard)
    if sys.platform == "linux":  # Elsewhere the limit leaves out large allocations.
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def perform(pipeline: Pipeline, job: Job, source: bytes | OnDisk) -> Reply:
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


def _answer(pipeline: Pipeline, job: Job, data: bytes) -> Answer:
    if job.task == "segment":
        tracing = pipeline.segment(data, job, job.segmenter).model_dump_json().encode()
        return Answer(json=tracing, content=tracing)
    if job.task == "visit":
        today, prior = _files(job, data, "file"), _files(job, data, "prior")
        visit = examine_visit(
            pipeline, today, prior, job, job.id, job.stated, job.unexamined, job.replaces
        )
        report = write_report(visit, job.format, job.subject)
    else:
        report = write_report(pipeline.examine(data, job, job.id), job.format, job.subject)
    is_json = report.media_type == "application/json"
    json = report.content if is_json else report.result.model_dump_json().encode()
    return Answer(json, report.content, report.media_type, report.suffix, _summary(report.result))


def _files(job: Job, upload: bytes, wanted: str) -> Iterator[bytes]:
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
