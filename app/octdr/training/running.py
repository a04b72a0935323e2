"""Runs long jobs on every core, with progress, and remembers their results."""

import hashlib
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import track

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
        if self.cache:
            self.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            memory = joblib.Memory(self.cache / _source_hash(), verbose=0)
            function = memory.cache(function, ignore=list(ignore))
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(min(self.workers, len(calls)), return_as="generator")
            results = parallel(joblib.delayed(function)(*call) for call in calls)
            if sys.stderr.isatty():
                return list(track(results, title, len(calls), console=Console(stderr=True)))
            return [
                _logged(result, title, done, len(calls)) for done, result in enumerate(results, 1)
            ]


def _logged(result: T, title: str, done: int, total: int) -> T:
    """A log has no bar to redraw, so it gets a line at each tenth."""
    if 10 * done // total > 10 * (done - 1) // total:
        print(f"{title}: {done} of {total}", file=sys.stderr, flush=True)
    return result


@cache
def _source_hash() -> str:
    """Results cached by other code, an older release's included, are never reused."""
    sources = sorted(PACKAGE.rglob("*.py"))
    kept = [path for path in sources if path.relative_to(PACKAGE).parts[0] not in UNCACHED_PARTS]
    return hashlib.sha256(b"".join(path.read_bytes() for path in kept)).hexdigest()[:16]
