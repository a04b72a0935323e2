"""What a worker is asked to do, and what it answers.

A job is parsed once, from a query, a form or a command line, and the pipeline reads it as its
`Options`.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from octdr.errors import InvalidParameterError, OctdrError
from octdr.options import Options, ReportFormat, SegmenterName
from octdr.result import Outcome, Result

OnDisk = Path | tuple[Path, ...]
"""A file, or the files of one volume, which share a folder."""


class Job(Options):
    id: SkipJsonSchema[str | None] = None
    subject: SkipJsonSchema[str | None] = Field(None, repr=False)

    @field_validator("include", mode="before")
    @classmethod
    def _split_commas(cls, include: str | Iterable[str]) -> list[str]:
        lists = [include] if isinstance(include, str) else include
        return [name.strip() for names in lists for name in names.split(",") if name.strip()]

    @classmethod
    def parse(
        cls, parameters: Mapping[str, object], id: str | None = None, subject: str | None = None
    ) -> Self:
        """Blanks are dropped: browsers send an empty input as `name=`, as httpx does None."""
        given = {name: value for name, value in parameters.items() if value != ""}
        if "subject" in given:
            raise InvalidParameterError(
                "`subject`: Send it as a form field beside `file`, since proxies log URLs."
            )
        if "id" in given:
            raise InvalidParameterError("`id`: Send it as the header X-Request-ID.")
        try:
            return cls.model_validate(given | {"id": id, "subject": subject})
        except ValidationError as error:
            raise InvalidParameterError(" ".join(map(_describe, error.errors()))) from None


class Diagnose(Job):
    format: ReportFormat = Field(
        ReportFormat.JSON,
        description="The form of the answer. A generated client gets any but JSON from /report.",
    )


class Report(Diagnose):
    format: ReportFormat = Field(ReportFormat.PDF, description="The form of the report.")


class ExamineVisit(Diagnose):
    """Of a visit. Its files follow one another in the upload."""

    unexamined: int = Field(
        0, ge=0, description="How many of today's scans are left out, such as refused files."
    )
    files: SkipJsonSchema[tuple[tuple[str, int], ...]] = ()
    """Each one's form field, and its length."""
    stated: SkipJsonSchema[dict[str, Options]] = {}
    """What is said of one file alone: `file.2.laterality` is kept under `file.2`."""

    @model_validator(mode="before")
    @classmethod
    def _sort_by_file(cls, given: Mapping[str, object]) -> dict[str, object]:
        common: dict[str, object] = {}
        stated: dict[str, dict[str, object]] = {}
        for name, value in given.items():
            if own := re.fullmatch(
                r"((?:file|prior)\.\d+)\.(laterality|axial_um|lateral_um)", name
            ):
                stated.setdefault(own[1], {})[own[2]] = value
            else:
                common[name] = value
        return {"stated": stated} | common


class VisitReport(Report, ExamineVisit):
    pass


class Segment(Job):
    segmenter: SegmenterName = Field(SegmenterName.NETWORK, description="What traces the layers.")
    format: Literal["json"] = Field("json", description="A tracing has no other form.")


def gather(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """One value a name. Repeats of `include` add up, and those of any other must agree."""
    values: dict[str, str] = {}
    for name, value in pairs:
        if name == "include":
            values[name] = f"{values.get(name, '')},{value}"
        elif value and values.setdefault(name, value) != value:
            raise InvalidParameterError(f"`{name}` has two different values. Send one.")
    return values


def _describe(fault: Mapping[str, Any]) -> str:
    name = [part for part in fault["loc"] if isinstance(part, str)][-1]
    unknown = fault["type"] == "extra_forbidden"
    return f"`{name}`: {'There is no such parameter' if unknown else fault['msg']}."


@dataclass(frozen=True)
class Summary:
    """The part of a result that logs and metrics may hold."""

    outcome: Outcome
    dr_probability: float | None
    quality_score: float
    problems: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Answer:
    json: bytes = field(repr=False)
    """The `Result`, the `Visit` or the `Tracing`."""
    content: bytes = field(repr=False)
    """The same, in the format that was asked for."""
    media_type: str = "application/json"
    suffix: str = ".json"
    summary: Summary | None = None

    @cached_property
    def result(self) -> Result:
        return Result.model_validate_json(self.json)


Reply = Answer | OctdrError
"""An error crosses the pipe as its class and message, without its traceback or its cause."""
