"""Ways to hold scans out. Whatever is held out, none of those patients' scans is trained on."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import joblib
import numpy as np

from octdr.arrays import Mask
from octdr.errors import DatasetError
from octdr.training.cohort import Cohort
from octdr.training.folds import deal_folds
from octdr.training.manifest import Diagnosis
from octdr.training.running import Runner
from octdr.training.training_set import MIN_PATIENTS, require_both_classes

T = TypeVar("T")

NAMED_SCHEMES = {
    "loso": "leave-one-subject-out",
    "site": "leave-one-site-out",
    "disease": "leave-one-other-disease-out",
}


def describe_scheme(scheme: str) -> str:
    """Raises for a scheme that does not exist."""
    if scheme in NAMED_SCHEMES:
        return f"{NAMED_SCHEMES[scheme]} cross-validation"
    if scheme.isdecimal() and int(scheme) >= 2:
        return f"{scheme}-fold cross-validation by patient"
    raise DatasetError(f"--folds takes a number from 2 up, or one of {', '.join(NAMED_SCHEMES)}.")


def held_out_sets(cohort: Cohort, scheme: str, seed: int = 0) -> list[Mask]:
    require_both_classes(cohort, MIN_PATIENTS + 1)
    if scheme == "disease":
        labels = np.where(cohort.diagnoses == Diagnosis.OTHER, cohort.details, "")
    elif scheme in NAMED_SCHEMES:
        labels = cohort.patients if scheme == "loso" else cohort.sites
    else:
        count = min(int(scheme), len(cohort))
        labels = deal_folds(cohort.patients, cohort.strata, count, seed).astype(str)
    names = sorted(set(labels.tolist()) - {""})
    if len(names) < (1 if scheme == "disease" else 2):
        needs = "other scans with a detail" if scheme == "disease" else "two or more sites"
        raise DatasetError(f"--folds {scheme} needs {needs} in the manifest.")
    tests = [labels == name for name in names]
    for test in tests:
        try:
            require_both_classes(cohort.rows(training_rows(cohort, test)), MIN_PATIENTS)
        except DatasetError as error:
            raise DatasetError(
                f"Too few patients for {describe_scheme(scheme)}. In one fold: {error}"
            ) from error
    return tests


def training_rows(cohort: Cohort, test: Mask) -> Mask:
    return ~np.isin(cohort.patients, cohort.patients[test])


def run_folds(
    title: str,
    job: Callable[[Cohort, Cohort], T],
    cohort: Cohort,
    tests: Sequence[Mask],
    runner: Runner,
) -> list[T]:
    """`job(training scans, held-out scans)` for each held-out set."""
    key = (joblib.hash(job), cohort.fingerprint())
    return runner.map(
        title, _run_fold, [(key, test, job, cohort) for test in tests], ["job", "cohort"]
    )


def _run_fold(_key: Any, test: Mask, job: Callable[[Cohort, Cohort], T], cohort: Cohort) -> T:
    return job(cohort.rows(training_rows(cohort, test)), cohort.rows(test))
