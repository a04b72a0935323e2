"""The model card: what a bundle learned from, how well it did, and what it cannot do."""

from typing import Literal

from octdr.result import Record

INTENDED_USE = (
    "Research software for finding diabetic retinopathy in macular OCT B-scans. It is not a "
    "cleared medical device, and does not replace an eye examination."
)
LIMITS = [
    "OCT shows only part of the retina, so no_dr does not rule out DR elsewhere in the eye.",
    "DR without oedema is missed far more often than DR with it.",
    "Probabilities assume even odds of DR beforehand. In a screening population the true chance "
    "is lower.",
    "other_abnormality names no disease, and a disease unlike those in training may be called "
    "dr or no_dr.",
    "Severe DR can be called other_abnormality. It is referred either way.",
    "The shipped tracer was self-trained on the public scans, half of the healthy patients "
    "serving as negatives for lesions, and the markers, limits and penalties were chosen on them, "
    "so figures on those scans are optimistic.",
    "The figures hold for scanners and patients like those in the training data. Run octdr "
    "evaluate on local scans before relying on them.",
]


class Estimate(Record):
    value: float
    low: float
    high: float
    """`low` to `high` is a 95% interval, from a bootstrap over patients. For a perfect score,
    which every resample repeats, it is the exact binomial interval."""


class Figures(Record):
    """DR against no DR in one group of scans. A measure that the group cannot give is null."""

    group: str
    dr_scans: int
    dr_patients: int
    no_dr_scans: int
    no_dr_patients: int
    ungradable: int
    auc: Estimate | None
    """Of `dr_probability`, with an ungradable scan at the threshold."""
    auc_within_sites: Estimate | None
    """The mean AUC of the sites that have at least five patients of each class."""
    stack_auc_within_sites: Estimate | None = None
    """The same, of the layer stack alone."""
    sensitivity: Estimate | None
    """Of `refer`, like the next three, with an ungradable scan counted as wrong."""
    specificity: Estimate | None
    f1: Estimate | None
    accuracy: Estimate | None
    brier: Estimate | None
    calibration_error: Estimate | None
    """The mean gap between predicted and observed DR, over ten bins of probability."""
    background_auc: Estimate | None
    """Of a control that sees only the background: well above 0.5, the scanner shows the label."""


class OutcomeCounts(Record):
    group: str
    patients: int
    outcomes: dict[str, int]
    findings: dict[str, int] = {}
    """The scans with each finding, and under `fluid` those with either kind of it."""


class SiteData(Record):
    site: str
    patients: int
    scans: dict[str, int]
    """Scans that were fitted to, by diagnosis."""


class Source(Record):
    name: str
    used_for: list[Literal["segmenter", "classifier", "testing"]]
    credit: str
    terms: str


class ModelCard(Record):
    intended_use: str = INTENDED_USE
    limits: list[str] = LIMITS
    lacks: list[str] = []
    """What this bundle cannot tell, for want of training labels."""
    kept: list[str] = []
    """The parts of an earlier bundle that the training data could not refit."""
    grades: list[str] = []
    training_data: list[SiteData] = []
    sources: list[Source] = []
    method: str = ""
    """How the figures were measured."""
    figures: list[Figures] = []
    outcomes: list[OutcomeCounts] = []
    warnings: list[str] = []
    calibrations: list[str] = []
    """What each run of `octdr calibrate` did, and what to expect of it."""

    def segmenter_sources(self) -> list[Source]:
        """The credits that pass to a bundle which copies this one's segmenter."""
        kept = [source for source in self.sources if "segmenter" in source.used_for]
        return [source.model_copy(update={"used_for": ["segmenter"]}) for source in kept]
