"""What a worker is asked to do, the scan that goes with it, and what the worker answers."""

import mmap
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator
from pydantic.json_schema import SkipJsonSchema

from octdr.errors import InvalidParameterError, OctdrError
from octdr.options import Options, ReportFormat, SegmenterName
from octdr.result import Outcome, Result

Task = Literal["diagnose", "visit", "segment"]
PARAMETERS: dict[Task, tuple[str, ...]] = {
    "diagnose": (*Options.model_fields, "format"),
    "visit": (*Options.model_fields, "format", "unexamined", "replaces"),
    "segment": (*Options.model_fields, "segmenter", "format"),
}
_MISPLACED = {
    "subject": "Send it as a form field beside `file`, since proxies log URLs.",
    "id": "Send it as the header X-Request-ID.",
}
_OF_ONE_FILE = re.compile(r"((?:file|prior)\.\d+)\.(laterality|axial_um|lateral_um)")
BLOCK_BYTES = 2**21
"""One huge page."""
LENGTH_BYTES = 8
"""A worker sends each pickled reply after its length."""


class Job(Options):
    """A request, from a query, a form or a command line. The pipeline reads it as its `Options`."""

    format: ReportFormat = ReportFormat.JSON
    segmenter: SegmenterName = Field(SegmenterName.NETWORK, description="What traces the layers.")
    unexamined: int = Field(
        0, ge=0, description="How many of today's scans are left out, such as refused files."
    )
    replaces: bool = Field(False, description="Say that this replaces the visit's earlier reports.")
    task: Task = "diagnose"
    id: str | None = None
    subject: str | None = Field(None, repr=False)
    files: tuple[tuple[str, int], ...] = ()
    """The form field and the length of each file of a visit, in the order of the upload."""
    stated: SkipJsonSchema[dict[str, Options]] = Field(default_factory=dict)
    """What is said of one file of a visit: `file.2.laterality` is kept under `file.2`."""

    @field_validator("include", mode="before")
    @classmethod
    def _split_commas(cls, include: str | Iterable[str]) -> list[str]:
        lists = [include] if isinstance(include, str) else include
        return [name.strip() for names in lists for name in names.split(",") if name.strip()]

    @classmethod
    def parse(cls, parameters: Mapping[str, object], task: Task = "diagnose", **known: Any) -> Self:
        """`parameters` are the caller's, and `known` are the other fields.

        Blanks are dropped: browsers send an empty input as `name=`, as httpx does None.
        """
        given = {name: value for name, value in parameters.items() if value != ""}
        stated: dict[str, dict[str, object]] = {}
        for name in list(given):
            if task == "visit" and (own := _OF_ONE_FILE.fullmatch(name)):
                stated.setdefault(own[1], {})[own[2]] = given.pop(name)
            elif name not in PARAMETERS[task]:
                advice = _MISPLACED.get(name, "There is no such parameter.")
                raise InvalidParameterError(f"`{name}`: {advice}")
        if task == "segment" and given.get("format", "json") != "json":
            raise InvalidParameterError("`format`: Input should be 'json'.")
        try:
            return cls.model_validate(given | known | {"task": task, "stated": stated})
        except ValidationError as error:
            raise InvalidParameterError(" ".join(map(_describe, error.errors()))) from None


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
    return f"`{name}`: {fault['msg']}."


class Payload:
    """An upload on its way to a worker.

    All but the first block are anonymous mappings, unmapped as they are sent, so that a volume is
    never held by the server and the worker at once. A B-scan fits in the first block.
    """

    def __init__(self) -> None:
        self._head = bytearray()
        self._blocks: deque[mmap.mmap] = deque()
        self.size = 0

    def append(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        if self.size <= BLOCK_BYTES:
            self._head += data
            return
        rest = memoryview(data)
        while rest:
            if not self._blocks or self._blocks[-1].tell() == BLOCK_BYTES:
                self._blocks.append(mmap.mmap(-1, BLOCK_BYTES, access=mmap.ACCESS_COPY))
                with suppress(AttributeError, OSError):  # On Linux, one page fault replaces 512.
                    self._blocks[-1].madvise(mmap.MADV_HUGEPAGE)
            block = self._blocks[-1]
            rest = rest[block.write(rest[: BLOCK_BYTES - block.tell()]) :]

    def take(self, prefix: bytes = b"") -> Iterator[bytes | memoryview]:
        """Give the bytes up, in order, with `prefix` in the first block. This can be done once."""
        yield prefix + self._head
        while self._blocks:
            block = self._blocks.popleft()
            yield memoryview(block)[: block.tell()]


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


OnDisk = Path | tuple[Path, ...]
"""A file, or the files of one volume, which share a folder."""
Reply = Answer | OctdrError
"""An error leaves a worker as its class and message, without its traceback or its cause."""
