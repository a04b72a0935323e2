"""A manifest's scans as a table of labels and features."""

from dataclasses import dataclass, fields

import joblib
import numpy as np

from octdr.arrays import Floats, Mask
from octdr.training.folds import Labels, joined


@dataclass(frozen=True)
class Cohort:
    """Each array has a row a scan."""

    paths: Labels
    patients: Labels
    sites: Labels
    diagnoses: Labels
    grades: Labels
    details: Labels
    fittable: Mask
    """False for scans whose labels are only ever tested against."""
    problems: Labels
    """Why the scan has no features: a quality problem's code, or the reader's message."""
    features: Floats
    """(scans, views, features): the scan itself, then altered copies. NaN if ungradable."""
    backgrounds: Floats
    """What the scanner leaves in the image away from the retina."""

    def __len__(self) -> int:
        return len(self.paths)

    def rows(self, kept: Mask) -> "Cohort":
        return Cohort(*(getattr(self, field.name)[kept] for field in fields(self)))

    @property
    def gradable(self) -> Mask:
        return np.asarray(~np.isnan(self.features[:, 0, 0]))

    @property
    def strata(self) -> Labels:
        return joined(self.diagnoses, self.sites, self.grades)

    def fingerprint(self) -> str:
        return str(joblib.hash(self))

    def patient_count(self, kept: Mask) -> int:
        return len(set(self.patients[kept]))
