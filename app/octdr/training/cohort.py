"""A manifest's scans as a table of labels and features."""

from dataclasses import dataclass, fields

import joblib
import numpy as np

from octdr.arrays import Floats, Mask
from octdr.classification.features import Features
from octdr.markers.appearance import DIGEST_LENGTH
from octdr.training.folds import Labels, joined
from octdr.training.manifest import Diagnosis


@dataclass(frozen=True)
class Cohort:
    """Each array has a row a scan."""

    paths: Labels
    digests: Labels
    """Each file's SHA-256."""
    patients: Labels
    sites: Labels
    diagnoses: Labels
    grades: Labels
    details: Labels
    fittable: Mask
    """False for scans whose labels are only ever tested against."""
    problems: Labels
    """Why the scan is of poor quality: a quality problem's code, or the reader's message."""
    features: Features
    """(scans, views): the scan itself, then altered copies. Zeros where it is unreadable."""
    gradable_views: Mask
    """(scans, views): of good quality. Only these are fitted to."""
    backgrounds: Floats
    """What the scanner leaves in the image away from the retina."""

    def __len__(self) -> int:
        return len(self.paths)

    def rows(self, kept: Mask) -> "Cohort":
        return Cohort(*(getattr(self, field.name)[kept] for field in fields(self)))

    @property
    def gradable(self) -> Mask:
        return self.gradable_views[:, 0]

    @property
    def short_digests(self) -> list[str]:
        return [digest[:DIGEST_LENGTH] for digest in self.digests.tolist()]

    @property
    def occlusions(self) -> Mask:
        """Scans of a vein or artery occlusion, which one B-scan cannot tell from DR."""
        return np.asarray((self.diagnoses == Diagnosis.OTHER) & is_occlusion(self.details))

    @property
    def strata(self) -> Labels:
        return joined(self.diagnoses, self.sites, self.grades)

    def fingerprint(self) -> str:
        return str(joblib.hash(self))

    def patient_count(self, kept: Mask) -> int:
        return len(set(self.patients[kept]))


def is_occlusion(details: Labels) -> Mask:
    return np.asarray(np.strings.endswith(details, "occlusion"))
