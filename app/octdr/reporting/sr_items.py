"""The content items of a DICOM structured report (PS3.3 C.17.3 and C.18)."""

from enum import StrEnum
from functools import cache

from pydicom import Dataset
from pydicom.valuerep import format_number_as_ds

from octdr.reporting.codes import Concept
from octdr.reporting.statements import Quantity, Value

MAX_SHORT_CODE = 16


class Relationship(StrEnum):
    CONTAINS = "CONTAINS"
    CONTEXT = "HAS OBS CONTEXT"
    MODIFIER = "HAS CONCEPT MOD"


def dataset(**attributes: object) -> Dataset:
    made = Dataset()
    for keyword, value in attributes.items():
        setattr(made, keyword, value)
    return made


def container(name: Concept, children: list[Dataset], template: str | None = None) -> Dataset:
    made = _item("CONTAINER", name, ContinuityOfContent="CONTINUOUS", ContentSequence=children)
    if template:
        made.ContentTemplateSequence = [
            dataset(MappingResource="DCMR", TemplateIdentifier=template)
        ]
    return made


def value_item(name: Concept, value: Value) -> Dataset:
    if isinstance(value, Quantity):
        measured = dataset(
            NumericValue=format_number_as_ds(float(value.value)),
            FloatingPointValue=value.value,
            MeasurementUnitsCodeSequence=[_code(value.unit)],
        )
        return _item("NUM", name, MeasuredValueSequence=[measured])
    if isinstance(value, Concept):
        return _item("CODE", name, ConceptCodeSequence=[_code(value)])
    return _item("TEXT", name, TextValue=value)


def uid_item(name: Concept, uid: str) -> Dataset:
    return _item("UIDREF", name, UID=uid)


def image_item(name: Concept, reference: Dataset) -> Dataset:
    return _item("IMAGE", name, ReferencedSOPSequence=[reference])


def related(relationship: Relationship, *items: Dataset) -> list[Dataset]:
    """The items, as children with this relationship to their parent."""
    for item in items:
        item.RelationshipType = relationship.value
    return list(items)


def _item(value_type: str, name: Concept, **value: object) -> Dataset:
    return dataset(ValueType=value_type, ConceptNameCodeSequence=[_code(name)], **value)


@cache
def _code(concept: Concept) -> Dataset:
    keyword = "LongCodeValue" if len(concept.code) > MAX_SHORT_CODE else "CodeValue"
    return dataset(
        **{keyword: concept.code},
        CodingSchemeDesignator=concept.scheme.designator,
        CodeMeaning=concept.meaning,
    )
