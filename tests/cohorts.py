"""Made-up feature tables, for testing fits without measuring scans."""

from functools import cache

import numpy as np

from octdr.bundle import Bundle
from octdr.classification.features import PAPER, RETINA, layout
from octdr.findings import OUTLINED
from octdr.pipeline.analysis import Analyser
from octdr.reading import open_recording
from octdr.training.cohort import Cohort
from tests.scans import simulated_png


@cache
def block_sizes():
    analyser = Analyser(Bundle.load())
    features = analyser.measure(analyser.analyse(open_recording(simulated_png()).scan(0))).features
    return {name: features[name].size for name in PAPER + RETINA}


def as_features(blocks):
    """Each block is (..., its size), and the result has the shape `...`."""
    dtype = layout(tuple(blocks), tuple(values.shape[-1] for values in blocks.values()))
    return np.concatenate(list(blocks.values()), axis=-1, dtype=float).view(dtype)[..., 0]


def made_up_features(rng, shape):
    """Unit noise in every marker, and no lesion."""
    markers = {name: rng.normal(size=(*shape, size)) for name, size in block_sizes().items()}
    return as_features(markers | {code: np.zeros((*shape, 1)) for code in OUTLINED})


def made_up_cohort(patients=16, effect=0.6, diagnoses=("no_dr", "dr", "other")):
    """Two near-identical scans a patient. Each diagnosis shifts every marker its own way."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(patients * len(diagnoses)), 2)
    kind = patient % len(diagnoses)
    features = made_up_features(rng, (patient.max() + 1, 1))[patient]
    for name, size in block_sizes().items():
        features[name] += effect * rng.normal(size=(len(diagnoses), 1, size))[kind]
        features[name] += 0.05 * rng.normal(size=features[name].shape)
    diagnosis, sites = np.array(diagnoses)[kind], np.where(patient // len(diagnoses) % 2, "a", "b")
    return Cohort(
        paths=np.arange(len(patient)).astype(str),
        digests=np.arange(len(patient)).astype(str),
        patients=patient.astype(str),
        sites=sites,
        diagnoses=diagnosis,
        grades=np.where(diagnosis == "dr", np.where(sites == "a", "mild", "severe"), ""),
        details=np.where(diagnosis == "other", np.where(sites == "a", "amd", "hole"), ""),
        fittable=np.ones(len(patient), bool),
        problems=np.full(len(patient), ""),
        features=features,
        gradable_views=np.ones(features.shape, bool),
        backgrounds=rng.normal(size=(len(patient), 3)),
    )
