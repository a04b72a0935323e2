"""One file's answer, and its forms as a JSON line and as a CSV row."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from octdr.anatomy import Layer
from octdr.result import Result
from octdr.workers.messages import Failure, Reply
from octdr.workers.problem import Problem

Cell = str | float | bool | None

_LAYER_FIELDS = ("dr_probability", "thickness_px", "thickness_um")
_SCAN_FIELDS = ("laterality", "frame", "axial_um", "lateral_um", "study_uid", "instance_uid")
COLUMNS = (
    *("path", "outcome", "refer", "dr_probability", "threshold", "grade"),
    *("quality_score", "problems", "notes", "status", "code", "detail"),
    *_SCAN_FIELDS,
    *(f"{layer.name}_{field}" for field in _LAYER_FIELDS for layer in Layer),
    *("model_version", "model_sha256"),
)
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Entry:
    path: Path
    reply: Reply

    @cached_property
    def content(self) -> Result | Problem:
        if isinstance(self.reply, Failure):
            return Problem.of(self.reply)
        return Result.model_validate_json(self.reply.json)

    def json_line(self) -> str:
        reply = self.reply
        body = self.content.model_dump() if isinstance(reply, Failure) else json.loads(reply.json)
        return json.dumps({"path": str(self.path), **body}) + "\n"

    def csv_row(self) -> dict[str, Cell]:
        """No text can start a formula. A path gains `./`, which leaves it the same path."""
        content = self.content
        if isinstance(content, Problem):
            cells = content.model_dump(include={"status", "code", "detail"})
        else:
            cells = _result_cells(content)
        inert = {name: _inert(cell, "'") for name, cell in cells.items()}
        return {"path": _inert(str(self.path), "./"), **inert}


def _result_cells(result: Result) -> dict[str, Cell]:
    return {
        **result.model_dump(include={"outcome", "refer", "dr_probability", "threshold"}),
        "grade": result.grade.label if result.grade else None,
        "quality_score": result.quality.score,
        "problems": " ".join(finding.code for finding in result.quality.problems),
        "notes": " ".join(finding.code for finding in result.quality.notes),
        **{field: getattr(result.scan, field) for field in _SCAN_FIELDS},
        **{
            f"{layer.name}_{field}": getattr(layer, field)
            for layer in result.layers
            for field in _LAYER_FIELDS
        },
        "model_version": result.model.version,
        "model_sha256": result.model.sha256,
    }


def _inert(cell: Cell, prefix: str) -> Cell:
    if isinstance(cell, str) and (cell.startswith(_FORMULA_STARTS) or cell[:1].isspace()):
        return prefix + cell
    return cell
