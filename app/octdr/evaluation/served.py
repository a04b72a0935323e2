"""What a bundle says of labelled files, through the same pipeline that serves them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from octdr.bundle import Bundle, Part
from octdr.classification import Verdict
from octdr.errors import InputError
from octdr.evaluation.predictions import Predictions
from octdr.pipeline import Pipeline, presentation
from octdr.reading.sources import read_scan
from octdr.training import extraction
from octdr.training.cohort import Cohort
from octdr.training.manifest import Entry
from octdr.training.running import Runner
from octdr.training.views import STRESS_VIEWS, Traced


def predict_as_served(
    entries: Sequence[Entry], bundle: Bundle, runner: Runner, stress: bool = False
) -> tuple[Cohort, Predictions]:
    """Nothing is fitted, so the cohort has labels and no features."""
    cohort = extraction.labelled_cohort(entries)
    with extraction.shared(bundle) as (_, models):
        calls = [
            ((digest, bundle.info.sha256), stress, Path(path), models)
            for digest, path in zip(cohort.digests.tolist(), cohort.paths, strict=True)
        ]
        verdicts, problems = zip(
            *runner.map("Diagnosing", _diagnose, calls, ["path", "models"]), strict=True
        )
    judged = np.array([[views[0] is not None] for views in verdicts])
    cohort = replace(cohort, problems=np.array(problems), gradable_views=judged)
    controls = np.full(len(cohort), np.nan)
    return cohort, Predictions.of(verdicts, bundle.classifier.threshold, controls)


def pictures(paths: Sequence[str], bundle: Bundle) -> dict[str, bytes]:
    """A JPEG of the frame that explains each file's verdict."""
    if not bundle.parts.get(Part.CLASSIFIER):
        return {}
    pipeline, found = Pipeline(bundle), {}
    for path in paths:
        with suppress(OSError, InputError):
            found[path] = presentation.preview(pipeline.examine(read_scan(path)).shown)
    return found


def _diagnose(
    _key: tuple[str, str], stress: bool, path: Path, models: Path
) -> tuple[list[Verdict | None], str]:
    """A verdict for the file and for each altered copy, and why the file has none."""
    pipeline, views = _pipeline(models), list(STRESS_VIEWS.values()) * stress
    try:
        examined = pipeline.examine(read_scan(path))
    except (OSError, InputError) as error:
        return [None] * (1 + len(views)), extraction.unreadable(error)
    traced = Traced(examined.scan.pixels, examined.boundaries)
    copies = (pipeline.examine(cv2.imencode(".bmp", view(traced))[1].tobytes()) for view in views)
    verdicts = [each.judgement.verdict if each.judgement else None for each in (examined, *copies)]
    return verdicts, ", ".join(problem.code for problem in examined.quality.problems)


@lru_cache(maxsize=1)
def _pipeline(models: Path) -> Pipeline:
    return Pipeline(extraction.analyser_of(models).bundle)
