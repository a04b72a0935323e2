"""Finds diabetic retinopathy in OCT B-scans.

Each function imports what it needs, so that the command line and the server start without the
numerical libraries.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from octdr.inference import environment_restored

if TYPE_CHECKING:
    from octdr.pipeline import Examination, Pipeline
    from octdr.reading.sources import ScanLike
    from octdr.result import Result, Visit

__all__ = ["diagnose", "diagnose_folder", "visit"]

KEPT_PICTURES = 100


def diagnose(scan: ScanLike, models: str | Path | None = None, **options: Any) -> Result:
    """Diagnose a path, a file's bytes, an open file, a Pillow image or a NumPy array.

    A path may be a folder that holds one volume.
    An array is (rows, columns), (rows, columns, 3 or 4) in RGB, or a volume with its frames first.
    `models` is a bundle's folder; the shipped bundle is the default. `options` are those of
    `octdr.options.Options`. A scan that cannot be used raises `octdr.errors.InputError`.
    """
    pipeline = _pipeline(_folder(models))
    from octdr.options import Options
    from octdr.reading.sources import read_scan

    return _with_picture(pipeline.examine(read_scan(scan), Options(**options)))


def diagnose_folder(
    folder: str | Path, models: str | Path | None = None, workers: int | None = None, **options: Any
) -> list[dict[str, Any]]:
    """A row for each scan under `folder`, with the CSV's columns, for `pandas.DataFrame`.

    It runs in `workers` processes, one a CPU by default. A bad file gets a row with its error.
    """
    from octdr.workers.archive import tabulate
    from octdr.workers.jobs import Job
    from octdr.workers.pool import PoolSettings

    bundle = _pipeline(_folder(models)).bundle
    return tabulate(Path(folder), Job.parse(options), bundle, PoolSettings.load(workers=workers))


def visit(
    scans: Iterable[ScanLike],
    prior: Iterable[ScanLike] = (),
    models: str | Path | None = None,
    **options: Any,
) -> Visit:
    """Examine a list of one patient's scans by eye, and compare them with any `prior` ones.

    Each scan, `models` and `options` are as for `diagnose`. The options apply to every scan.
    """
    pipeline = _pipeline(_folder(models))
    from octdr.options import Options
    from octdr.pipeline import examine_visit
    from octdr.reading.sources import read_scan

    def read(given: Any) -> Iterable[bytes]:
        # One path, array or open file can be iterated too.
        several = isinstance(given, list | tuple | Iterator) and not hasattr(given, "read")
        return map(read_scan, given if several else [given])

    return examine_visit(pipeline, read(scans), read(prior), Options(**options)).result


def _with_picture(examination: Examination) -> Result:
    """The picture is drawn only if asked for. Its arrays are freed with the result, or sooner."""
    from octdr.options import ReportFormat
    from octdr.reporting import write_report
    from octdr.result import PICTURES

    # Each copy is without its cached result, which would otherwise never be freed.
    result = replace(examination).result
    PICTURES[result.id] = lambda: write_report(replace(examination), ReportFormat.PNG).content
    weakref.finalize(result, PICTURES.pop, result.id, None)
    for id in list(PICTURES)[:-KEPT_PICTURES]:
        PICTURES.pop(id, None)
    return result


def _folder(models: str | Path | None) -> Path | None:
    return Path(models).resolve() if models else None


@cache
@environment_restored()
def _pipeline(models: Path | None) -> Pipeline:
    import octdr.reading.dicom  # noqa: F401  Now, since GDCM sets a variable as it loads.
    from octdr.bundle import Bundle
    from octdr.pipeline import Pipeline

    return Pipeline(Bundle.load(models))
