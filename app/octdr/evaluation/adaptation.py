"""Makes a site's own bundle, by training or by calibration, and writes its model card."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from octdr.bundle import Bundle, Part
from octdr.card import ModelCard, SiteData, Source
from octdr.classification import Classifier
from octdr.classification.npz import classifier_to_bytes
from octdr.errors import DatasetError
from octdr.evaluation.display import shown
from octdr.evaluation.evaluate import Evaluation, cross_validate, evaluate_bundle
from octdr.evaluation.metrics import score_group
from octdr.evaluation.predictions import Predictions, Scheme, predict
from octdr.markers import MARKER_VERSION
from octdr.options import Method
from octdr.training.calibration import calibrate, require_healthy
from octdr.training.cohort import MIN_PATIENTS, Cohort, deal_folds, distinct
from octdr.training.fitting import fit_classifier
from octdr.training.manifest import Diagnosis
from octdr.training.running import Runner

CALIBRATION_FOLDS = 10
NOTICEABLE_LOSS = 0.01


class Trained(NamedTuple):
    bundle: Bundle
    new: Evaluation | None
    """Cross-validated; None if the patients are too few."""
    old: Evaluation | None
    """Of the bundle that it was built on, as served."""


def marker_version(base: Bundle) -> int:
    """The markers to measure: the parts that are kept read those that they were fitted on."""
    return base.classifier.marker_version if base.parts.get(Part.CLASSIFIER) else MARKER_VERSION


def train_bundle(
    base: Bundle,
    cohort: Cohort,
    method: Method,
    scheme: Scheme,
    runner: Runner,
    version: str,
    sources: list[Source],
) -> Trained:
    """`base` supplies the networks, and the parts that these scans are too few to refit."""
    earlier = base.classifier if base.parts.get(Part.CLASSIFIER) else None
    fit = partial(fit_classifier, method=method, base=earlier)
    classifier = replace(fit(cohort), marker_version=marker_version(base))
    card, new, old = describe(classifier, cohort, sources, earlier), None, None
    try:
        new = cross_validate(cohort, scheme, base, runner, fit)
    except DatasetError as error:
        card.lacks.append(f"measured figures: {error}")
    if new and earlier:
        old = evaluate_bundle(cohort, base, runner, scheme.pools)
        new.warnings.extend(_losses(new, old))
        if card.kept and not set(earlier.trained_on).isdisjoint(cohort.short_digests):
            new.warnings.append("The old bundle, and so the parts kept, learned from these scans.")
    if new:
        measured = ("method", "figures", "outcomes", "warnings")
        card = card.model_copy(update={name: getattr(new, name) for name in measured})
    return Trained(_with_classifier(base, classifier, version, card), new, old)


def calibrate_bundle(base: Bundle, cohort: Cohort, version: str) -> Bundle:
    """The last of the new card's `calibrations` says what the site may expect."""
    classifier, card = base.classifier, base.manifest.card
    require_healthy(classifier, cohort)
    folds = deal_folds(cohort.patients, cohort.strata, CALIBRATION_FOLDS)
    tests = [folds == fold for fold in range(CALIBRATION_FOLDS)]
    held_out = [predict(calibrate(classifier, cohort.rows(~t)), cohort.rows(t)) for t in tests]
    scored = cohort.diagnoses != Diagnosis.OTHER
    before, after = (
        score_group("", cohort.rows(scored), predictions.rows(scored))
        for predictions in (predict(classifier, cohort), Predictions.of_folds(held_out, tests))
    )
    calibrated = calibrate(classifier, cohort)
    cost = "With no dr scans, the cost in sensitivity was not measured."
    if after.sensitivity:
        cost = f"Sensitivity was {shown(before.sensitivity)}; expect {shown(after.sensitivity)}."
    summary = (
        f"Calibrated on {after.no_dr_scans} no_dr scans of {after.no_dr_patients} patients and "
        f"{after.dr_scans} dr scans. The threshold went from {classifier.threshold} to "
        f"{calibrated.threshold}. Specificity was {shown(before.specificity)}; in "
        f"{CALIBRATION_FOLDS} folds by patient, expect {shown(after.specificity)}. {cost} "
        "Higher thresholds miss more of the disease that has no finding, such as early DR and "
        "small drusen. The card's other figures are from before calibration."
    )
    calibrated = replace(calibrated, trained_on=[*classifier.trained_on, *cohort.short_digests])
    card = card.model_copy(update={"calibrations": [*card.calibrations, summary]})
    return _with_classifier(base, calibrated, version, card)


def describe(
    classifier: Classifier, cohort: Cohort, sources: list[Source], base: Classifier | None = None
) -> ModelCard:
    """A card of what the classifier learned from, what it lacks and what it kept of `base`."""
    fitted = cohort.rows(cohort.fittable & cohort.gradable)
    grades = classifier.grader.labels if classifier.grader else []
    sites = [
        SiteData(
            site=site,
            patients=fitted.patient_count(fitted.sites == site),
            scans=Counter(sorted(fitted.diagnoses[fitted.sites == site].tolist())),
        )
        for site in distinct(fitted.sites)
    ]
    lacks = []
    if classifier.differential is None:
        lacks.append(
            "other_abnormality: it has no model of other diseases, so it calls those without a "
            "finding dr or no_dr."
        )
    if not grades:
        lacks.append(
            f"grade: it needs two grades of at least {MIN_PATIENTS} patients each, so it is null."
        )
    elif rare := sorted(set(fitted.grades.tolist()) - {"", *grades}):
        lacks.append(f"grades {', '.join(rare)}: fewer than {MIN_PATIENTS} patients had each.")
    ours, theirs = _keepable(classifier), _keepable(base) if base else {}
    kept = [name for name, part in ours.items() if part and part is theirs.get(name)]
    return ModelCard(lacks=lacks, kept=kept, grades=grades, training_data=sites, sources=sources)


def read_sources(path: Path) -> list[Source]:
    try:
        return TypeAdapter(list[Source]).validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, ValidationError) as error:
        fields = ", ".join(Source.model_fields)
        raise DatasetError(f"{path} must be a JSON list of objects with {fields}.") from error


def _keepable(classifier: Classifier) -> dict[str, object]:
    differential = classifier.differential
    return {
        "the limits for findings": classifier.limits,
        "the model of other diseases": differential and differential.not_healthy,
        "the grader": classifier.grader,
    }


def _losses(new: Evaluation, old: Evaluation) -> list[str]:
    """A warning for each overall figure that a newly trained bundle would lose."""
    pairs = {
        name: (getattr(old.figures[0], name), getattr(new.figures[0], name))
        for name in ("auc", "sensitivity", "specificity")
    }
    return [
        f"The new bundle's {name} is {after.value:.3f}, and the old one's {before.value:.3f}. "
        "With few scans, octdr calibrate is safer than training."
        for name, (before, after) in pairs.items()
        if before and after and after.value < before.value - NOTICEABLE_LOSS
    ]


def _with_classifier(base: Bundle, classifier: Classifier, version: str, card: ModelCard) -> Bundle:
    return Bundle.of(base.parts | {Part.CLASSIFIER: classifier_to_bytes(classifier)}, version, card)
