"""A reply as a JSON line, and as a row of a flat table whose columns name their units."""

import json
from collections.abc import Collection
from itertools import product
from pathlib import Path
from typing import Any

from octdr.anatomy import Layer
from octdr.errors import OctdrError
from octdr.options import Include
from octdr.result import FindingCode, Result, Subfields
from octdr.workers.jobs import Reply

Row = dict[str, Any]

TABULAR = frozenset({Include.MARKERS, Include.THICKNESS_MAP})
"""The optional parts that have columns. The others are curves and pictures."""

_VERDICT_FIELDS = ("outcome", "refer", "dr_probability", "threshold")
_SCAN_FIELDS = ("laterality", "frame", "axial_um", "lateral_um", "study_uid", "instance_uid")
_LAYER_FIELDS = ("dr_probability", "thickness_px", "thickness_um")
_THICKNESS_FIELDS = ("central_thickness_px", "central_thickness_um")
_FINDING_FIELDS = ("centre_involving", "area_px", "area_mm2")
_VOLUME_FIELDS = ("macular_volume_mm3", "fluid_volume_mm3")
_PERCENTILES = range(10, 100, 10)
_MARKER_VALUES = {
    "thickness": [f"thickness_p{p}" for p in _PERCENTILES],
    "tortuosity": [f"tortuosity_{side}_p{p}" for side in ("upper", "lower") for p in _PERCENTILES],
    "reflectivity": [
        *(f"reflectivity_p{p}" for p in _PERCENTILES),
        *(f"glcm_{name}" for name in ("contrast", "correlation", "energy", "homogeneity")),
    ],
    "gibbs_energy": [f"gibbs_energy_p{p}" for p in _PERCENTILES],
}
_MARKER_UNITS = {"thickness": ("px", "um"), "tortuosity": ("1/px", "1/mm")}
"""Each unit has its own columns, since only some of an archive's files state a pixel size."""


def columns(include: Collection[Include]) -> list[str]:
    """New columns go at the end, since some readers count them."""
    layers = [layer.name for layer in Layer]
    names = [
        *("path", *_VERDICT_FIELDS, "grade", "quality_score", "problems", "notes"),
        *("status", "code", "detail", *_SCAN_FIELDS),
        *(f"{layer}_{field}" for field in _LAYER_FIELDS for layer in layers),
        *("model_version", "model_sha256", "priority", "reasons", "findings", *_THICKNESS_FIELDS),
        *FindingCode,
        *(f"{code}_{field}" for code in FindingCode for field in _FINDING_FIELDS),
    ]
    if Include.THICKNESS_MAP in include:
        names += _VOLUME_FIELDS
        names += [
            _etdrs(of, field) for of in ("retina", *layers) for field in Subfields.model_fields
        ]
    if Include.MARKERS in include:
        for layer, marker in product(layers, _MARKER_VALUES):
            for unit in _MARKER_UNITS.get(marker, [None]):
                names += _marker(layer, marker, unit)
    return list(map(str, names))


def flat_row(path: Path, reply: Reply) -> Row:
    """What was not measured is left out, or None."""
    if isinstance(reply, OctdrError):
        details = reply.problem_details()
        return {"path": str(path)} | {name: details[name] for name in ("status", "code", "detail")}
    result = reply.result
    return {
        "path": str(path),
        **result.model_dump(
            mode="json", include={*_VERDICT_FIELDS, *_THICKNESS_FIELDS, "priority"}
        ),
        "grade": result.grade and result.grade.label,
        "quality_score": result.quality.score,
        "problems": " ".join(issue.code for issue in result.quality.problems),
        "notes": " ".join(issue.code for issue in result.quality.notes),
        **{field: getattr(result.scan, field) for field in _SCAN_FIELDS},
        **{f"{one.name}_{f}": getattr(one, f) for one in result.layers for f in _LAYER_FIELDS},
        "model_version": result.model.version,
        "model_sha256": result.model.sha256,
        "reasons": " ".join(result.reasons),
        **_finding_cells(result),
        **_optional_cells(result),
    }


def json_line(path: Path, reply: Reply) -> Row:
    body = reply.problem_details() if isinstance(reply, OctdrError) else json.loads(reply.json)
    return {"path": str(path), **body}


def _finding_cells(result: Result) -> Row:
    """In a scan that could not be graded, a finding is unknown, not absent."""
    cells: Row = {} if result.refer is None else dict.fromkeys(map(str, FindingCode), False)
    cells["findings"] = " ".join(finding.code for finding in result.findings)
    for finding in result.findings:
        cells[str(finding.code)] = True
        cells |= {f"{finding.code}_{field}": getattr(finding, field) for field in _FINDING_FIELDS}
    return cells


def _optional_cells(result: Result) -> Row:
    cells: Row = {}
    if mapped := result.thickness_map:
        cells |= {field: getattr(mapped, field) for field in _VOLUME_FIELDS}
        cells |= {_etdrs(of, field): um for of, grid in mapped.etdrs.items() for field, um in grid}
    for layer, markers in (result.markers or {}).items():
        for marker, values in markers.items():
            names = _marker(layer, marker, (result.marker_units or {}).get(marker))
            cells |= zip(names, values, strict=True)
    return cells


def _marker(layer: str, marker: str, unit: str | None) -> list[str]:
    suffix = f"_{unit.replace('1/', 'per_')}" if unit else ""
    return [f"{layer}_{value}{suffix}" for value in _MARKER_VALUES[marker]]


def _etdrs(of: str, subfield: str) -> str:
    return f"{of}_etdrs_{subfield}_um"
