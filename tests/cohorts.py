"""Made-up feature tables, for testing fits without measuring scans."""

import numpy as np

from octdr.classification.features import FEATURE_COUNT
from octdr.training.cohort import Cohort


def made_up_cohort(patients=16, effect=0.6, diagnoses=("no_dr", "dr", "other")):
    """Two near-identical scans a patient. Each diagnosis shifts every feature its own way."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(patients * len(diagnoses)), 2)
    kind = patient % len(diagnoses)
    features = rng.normal(size=(patient.max() + 1, FEATURE_COUNT))[patient]
    features += effect * rng.normal(size=(len(diagnoses), FEATURE_COUNT))[kind]
    features += 0.05 * rng.normal(size=features.shape)
    diagnosis, sites = np.array(diagnoses)[kind], np.where(patient // len(diagnoses) % 2, "a", "b")
    return Cohort(
        paths=np.arange(len(patient)).astype(str),
        patients=patient.astype(str),
        sites=sites,
        diagnoses=diagnosis,
        grades=np.where(diagnosis == "dr", np.where(sites == "a", "mild", "severe"), ""),
        details=np.where(diagnosis == "other", np.where(sites == "a", "amd", "hole"), ""),
        fittable=np.ones(len(patient), bool),
        problems=np.full(len(patient), ""),
        features=features[:, None],
        backgrounds=rng.normal(size=(len(patient), 3)),
    )
