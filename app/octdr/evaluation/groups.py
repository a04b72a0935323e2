"""The groups of scans that are reported on."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np

from octdr.arrays import Mask
from octdr.errors import DatasetError
from octdr.training.cohort import Cohort
from octdr.training.folds import Labels
from octdr.training.manifest import Diagnosis


def require_pools(pools: Sequence[str], sites: Collection[str]) -> None:
    for pool in pools:
        if not _pooled(pool, sites).any():
            raise DatasetError(f"--pool {pool!r} matches no site with labelled scans.")


def site_groups(cohort: Cohort, pools: Sequence[str] = ()) -> dict[str, Mask]:
    """All scans, each pool of sites (a glob over their names), and each site."""
    groups = {"all": np.ones(len(cohort), bool)}
    groups |= {f"sites {pool}": _pooled(pool, cohort.sites) for pool in pools}
    sites = dict(_each(cohort.sites, "site "))
    return groups | sites if len(sites) > 1 else groups


def dr_groups(cohort: Cohort, pools: Sequence[str] = ()) -> dict[str, Mask]:
    """DR of each place, grade and detail, with the healthy scans of the same sites."""
    dr, healthy = cohort.diagnoses == Diagnosis.DR, cohort.diagnoses == Diagnosis.NO_DR
    places = site_groups(cohort, pools)
    groups = {name: place & (dr | healthy) for name, place in places.items()}
    for grade, graded in _each(cohort.grades):
        kinds = {grade: graded}
        kinds |= {name: graded & kind for name, kind in _each(cohort.details, f"{grade}, ")}
        kinds |= {name: graded & site for name, site in _each(cohort.sites, f"{grade}, site ")}
        for name, cases in kinds.items():
            if name == grade or not np.array_equal(cases, graded):
                groups[name] = cases | (healthy & np.isin(cohort.sites, cohort.sites[cases]))
    return {name: group for name, group in groups.items() if group.any()}


def outcome_groups(cohort: Cohort) -> dict[str, Mask]:
    groups = dict(_each(cohort.diagnoses))
    for diagnosis, cases in list(groups.items()):
        for labels, prefix in ((cohort.sites, "site "), (cohort.details, "")):
            parts = {name: cases & part for name, part in _each(labels, f"{diagnosis}, {prefix}")}
            groups |= {name: part for name, part in parts.items() if part.any()}
    return groups


def _pooled(pool: str, sites: Iterable[str]) -> Mask:
    return np.array([fnmatchcase(site, pool.casefold()) for site in sites], bool)


def _each(labels: Labels, prefix: str = "") -> Iterator[tuple[str, Mask]]:
    return ((prefix + name, labels == name) for name in sorted(set(labels.tolist()) - {""}))
