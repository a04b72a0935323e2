"""A classifier as an archive of plain arrays, named by their path through its dataclasses."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_origin

import numpy as np

from octdr.anatomy import Layer
from octdr.classification.classifier import Classifier
from octdr.classification.features import PAPER, RETINA
from octdr.findings import Limits


def classifier_to_bytes(classifier: Classifier) -> bytes:
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **dict(_flatten(classifier, "")))
    return archive.getvalue()


def classifier_from_bytes(data: bytes) -> Classifier:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = dict(archive)
    is_format_1 = "marker_version" not in arrays
    classifier: Classifier = _rebuild(Classifier, _migrate(arrays) if is_format_1 else arrays, "")
    return classifier


def _flatten(record: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            yield from _flatten(value, f"{prefix}{field.name}.")
        elif isinstance(value, list) and any(map(is_dataclass, value)):
            for index, item in enumerate(value):
                yield from _flatten(item, f"{prefix}{field.name}.{index}.")
        elif value is not None and np.size(value):
            yield prefix + field.name, value


def _rebuild(kind: Any, arrays: Mapping[str, Any], prefix: str) -> Any:
    values = {}
    for field in fields(kind):
        name = prefix + field.name
        if name in arrays:
            array = arrays[name]
            values[field.name] = (
                array.tolist() if field.type in (int, float, str, list[str]) else array
            )
        elif any(key.startswith(f"{name}.") for key in arrays):
            inner = next(filter(is_dataclass, (field.type, *get_args(field.type))))
            if get_origin(field.type) is list:
                items = {
                    key.removeprefix(name).split(".")[1]
                    for key in arrays
                    if key.startswith(f"{name}.")
                }
                values[field.name] = [
                    _rebuild(inner, arrays, f"{name}.{i}.") for i in range(len(items))
                ]
            else:
                values[field.name] = _rebuild(inner, arrays, f"{name}.")
    return kind(**values)


def _migrate(old: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 knew its features by position: `PAPER`, then `RETINA`, of marker version 1.

    Its whole fusion becomes the only branch, so every probability stays as it was. It had no
    limits for findings, and gets the highest.
    """
    new = {name.replace("fusion.", "stack."): array for name, array in old.items()}

    def name_inputs(model: str, source: str, scaler: str, names: list[str]) -> None:
        if (weights := old.get(f"{source}.weights")) is not None:
            new[f"{model}.names"] = np.array(names)
            new[f"{model}.linear.weights"] = weights
            new[f"{model}.linear.bias"] = old[f"{source}.bias"]
            new[f"{model}.scaler.limit"] = old[f"{scaler}.limit"]
            for part in ("mean", "spread"):
                new[f"{model}.scaler.{part}"] = old[f"{scaler}.{part}"][-len(weights) :]

    name_inputs("stack.marker_svms", "fusion.marker_svms", "healthy_scaler", PAPER + RETINA)
    name_inputs("stack.side_input", "fusion.retina_svm", "healthy_scaler", PAPER + RETINA)
    name_inputs("differential.not_healthy", "differential.not_healthy", "scaler", PAPER + RETINA)
    name_inputs("differential.not_dr", "differential.not_dr", "scaler", RETINA)
    name_inputs("grader.scores", "grader.scores", "scaler", PAPER + RETINA)
    # The global network read each layer's log-odds divided by their number.
    new["stack.global_network.hidden_weights"][:, : len(Layer)] /= len(Layer)
    if "differential.max_excess" in old:
        new["differential.convincing_dr"] = np.array(2 / 3)
        new["differential.dr_range.names"] = np.array(RETINA)
        new["differential.dr_range.max_excess"] = old["differential.max_excess"]
    new |= {name: np.array(value) for name, value in _flatten(Limits.highest(), "limits.")}
    only_branch = {"weights.weights": np.ones((1, 1)), "weights.bias": np.zeros(1)}
    return new | only_branch | {"marker_version": np.array(1)}
