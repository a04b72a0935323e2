"""A worker's program. It takes jobs on standard input and answers on standard output."""

import contextlib
import ctypes
import gc
import os
import resource
import signal
import sys
from pathlib import Path
from typing import BinaryIO

from octdr.errors import as_octdr_error
from octdr.workers import pipes
from octdr.workers.jobs import OnDisk

PR_SET_PDEATHSIG = 1


def main() -> None:
    gc.disable()  # Until the libraries are loaded, it would find nothing to collect.
    die_with_parent(os.getppid())
    with _take_standard_output() as replies, contextlib.suppress(EOFError):
        _work(sys.stdin.buffer, replies)


def _work(jobs: BinaryIO, replies: BinaryIO) -> None:
    def send(message: object) -> None:
        replies.write(pipes.encode(message))
        replies.flush()

    # Imported only now, so that what these libraries print cannot land among the replies.
    from octdr.pipeline import Pipeline
    from octdr.workers.tasks import perform, warm_up

    bundle, memory_bytes = pipes.read(jobs)
    try:
        pipeline = Pipeline(bundle)
        max_upload_bytes = warm_up(pipeline)
    except Exception as error:
        return send(as_octdr_error(error))
    _leave_no_trace()
    gc.freeze()
    gc.enable()
    send(max_upload_bytes)
    while True:
        job, source = pipes.read(jobs)
        _limit_memory(memory_bytes + (source if isinstance(source, int) else max_upload_bytes))
        send(perform(pipeline, job, _fetch(jobs, source)))
        _drop_garbage()


def _fetch(jobs: BinaryIO, source: OnDisk | int) -> OnDisk | bytes:
    """`source` is a path, or the length of the file that follows."""
    return pipes.read_exactly(jobs, source) if isinstance(source, int) else source


def _limit_memory(size: int) -> None:
    """Past this an allocation fails, and only the job with it. Past a container's limit,
    Kubernetes would kill every process."""
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    soft = size if hard == resource.RLIM_INFINITY else min(size, hard)
    if sys.platform == "linux":  # Elsewhere the limit leaves out large allocations.
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def _drop_garbage() -> None:
    """The collector counts objects, not bytes, so a library's cycle could keep several cubes.

    What survives belongs to the libraries. Frozen, it costs later collections nothing.
    """
    gc.collect()
    gc.freeze()


def die_with_parent(parent: int) -> None:
    """A busy worker would not notice that its parent was killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # It died before the line above.
        os._exit(1)


def _take_standard_output() -> BinaryIO:
    private = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return private


def _leave_no_trace() -> None:
    """Decoders print warnings that quote the file, and a core dump would hold all of it."""
    with Path(os.devnull).open("wb") as nowhere:
        for stream in sys.stdout, sys.stderr:
            os.dup2(nowhere.fileno(), stream.fileno())
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    main()
