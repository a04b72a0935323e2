"""Writes the part of a model card that says what a classifier learned from."""

from collections import Counter
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from octdr.card import ModelCard, SiteData, Source
from octdr.classification import Classifier
from octdr.errors import DatasetError
from octdr.training.cohort import Cohort
from octdr.training.training_set import MIN_PATIENTS


def describe(
    classifier: Classifier, cohort: Cohort, sources: list[Source], base: Classifier | None = None
) -> ModelCard:
    fitted = cohort.rows(cohort.fittable & cohort.gradable)
    grades = classifier.grader.labels if classifier.grader else []
    sites = [
        SiteData(
            site=site,
            patients=fitted.patient_count(fitted.sites == site),
            scans=Counter(sorted(fitted.diagnoses[fitted.sites == site].tolist())),
        )
        for site in sorted(set(fitted.sites.tolist()))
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


def _keepable(classifier: Classifier) -> dict[str, object]:
    differential = classifier.differential
    return {
        "the limits for findings": classifier.limits,
        "the model of other diseases": differential and differential.not_healthy,
        "the grader": classifier.grader,
    }


def read_sources(path: Path) -> list[Source]:
    try:
        return TypeAdapter(list[Source]).validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, ValidationError) as error:
        fields = ", ".join(Source.model_fields)
        raise DatasetError(f"{path} must be a JSON list of objects with {fields}.") from error
