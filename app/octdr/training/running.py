"""Runs long jobs on every core, with progress, and remembers their results."""

import errno
import hashlib
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import track

from octdr.errors import OutputError
from octdr.workers.process import die_with_parent

T = TypeVar("T")

PACKAGE = Path(__file__).parents[1]
UNCACHED_PARTS = {"cli", "reporting", "service", "workers"}


@dataclass(frozen=True)
class Runner:
    cache: Path | None = None
    workers: int = -1
    """-1 is one for each core."""

    def map(
        self,
        title: str,
        function: Callable[..., T],
        calls: Sequence[tuple[Any, ...]],
        ignore: Collection[str] = (),
    ) -> list[T]:
        """`function(*call)` for each call. `ignore` names arguments that change no result."""
        workers = min(joblib.effective_n_jobs(self.workers), len(calls))
        try:
            if self.cache:
                self.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
                memory = joblib.Memory(self.cache / _source_hash(), verbose=0)
                function = cached = memory.cache(function, ignore=list(ignore))
                if all(cached.check_call_in_cache(*call) for call in calls):
                    workers = 1  # Starting processes would take longer than reading the results.
            tied = {"initializer": die_with_parent, "initargs": (os.getpid(),)}
            with joblib.parallel_config("loky", inner_max_num_threads=1, **tied):
                parallel = joblib.Parallel(workers, return_as="generator")
                results = parallel(joblib.delayed(function)(*call) for call in calls)
                return list(_with_progress(results, title, len(calls)))
        except OSError as error:
            if self.cache and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise OutputError(
                    f"The disk is full. Free some space, or move --cache from {self.cache}."
                ) from error
            raise


def _with_progress(results: Iterable[T], title: str, total: int) -> Iterator[T]:
    """A log has no bar to redraw, so it gets a line at each tenth."""
    if sys.stderr.isatty():
        yield from track(results, title, total, console=Console(stderr=True))
        return
    for done, result in enumerate(results, 1):
        if 10 * done // total > 10 * (done - 1) // total:
            print(f"{title}: {done} of {total}", file=sys.stderr, flush=True)
        yield result


@cache
def _source_hash() -> str:
    """Results cached by other code, an older release's included, are never reused."""
    sources = sorted(PACKAGE.rglob("*.py"))
    kept = [path for path in sources if path.relative_to(PACKAGE).parts[0] not in UNCACHED_PARTS]
    return hashlib.sha256(b"".join(path.read_bytes() for path in kept)).hexdigest()[:16]
