"""A classifier as an archive of plain arrays, named by their path through its dataclasses."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_args

import numpy as np

from octdr.classification.classifier import Classifier


def classifier_to_bytes(classifier: Classifier) -> bytes:
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **dict(_flatten(classifier, "")))
    return archive.getvalue()


def classifier_from_bytes(data: bytes) -> Classifier:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        classifier: Classifier = _rebuild(Classifier, dict(archive), "")
    return classifier


def _flatten(record: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            yield from _flatten(value, f"{prefix}{field.name}.")
        elif value is not None:
            yield prefix + field.name, value


def _rebuild(kind: Any, arrays: Mapping[str, Any], prefix: str) -> Any:
    values = {}
    for field in fields(kind):
        name = prefix + field.name
        if name in arrays:
            array = arrays[name]
            values[field.name] = array.tolist() if field.type in (float, list[str]) else array
        elif any(key.startswith(f"{name}.") for key in arrays):
            inner = next(filter(is_dataclass, (field.type, *get_args(field.type))))
            values[field.name] = _rebuild(inner, arrays, f"{name}.")
    return kind(**values)
