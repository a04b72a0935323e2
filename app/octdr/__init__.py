"""Finds diabetic retinopathy in OCT B-scans."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from octdr.pipeline import Pipeline
    from octdr.result import Result

__all__ = ["diagnose"]


def diagnose(scan: str | Path | bytes, models: str | Path | None = None, **options: Any) -> Result:
    """Diagnose a file, given as a path or as its bytes, or a folder that holds one volume.

    `models` is a bundle's folder; the shipped bundle is the default. `options` are those of
    `octdr.options.Options`. A file that cannot be used raises `octdr.errors.InputError`.
    """
    from octdr.options import Options
    from octdr.reading.folders import read_scan

    data = read_scan(scan)
    return _pipeline(Path(models).resolve() if models else None).diagnose(data, Options(**options))


@cache
def _pipeline(models: Path | None) -> Pipeline:
    # Imported here so that the command line starts without the numerical libraries.
    from octdr.bundle import Bundle
    from octdr.pipeline import Pipeline

    return Pipeline(Bundle.load(models))
