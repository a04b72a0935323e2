"""What a worker is asked to do, and what it answers."""

import traceback
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Self

from octdr.errors import OctdrError
from octdr.options import Options, ReportFormat, SegmenterName
from octdr.result import Outcome
from octdr.workers.errors import InternalError


@dataclass(frozen=True)
class Diagnose:
    options: Options = field(default_factory=Options)
    format: ReportFormat = ReportFormat.JSON
    id: str | None = None
    subject: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Segment:
    options: Options = field(default_factory=Options)
    segmenter: SegmenterName = SegmenterName.NETWORK


Job = Diagnose | Segment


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
    """The `Result` or the `Tracing`."""
    content: bytes = field(repr=False)
    """The same, in the format that was asked for."""
    media_type: str = "application/json"
    suffix: str = ".json"
    summary: Summary | None = None


@dataclass(frozen=True)
class Failure:
    """An error as plain data, which a process can read without the module that raised it."""

    code: str
    status: HTTPStatus
    detail: str
    origin: str | None = None
    """For a bug: its type and where it was raised. Never its message, which may quote the file."""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        if isinstance(error, OctdrError):
            return cls(error.code, error.status, str(error))
        detail = "octdr failed unexpectedly. Report this, with the request's log line."
        return cls(InternalError.code, InternalError.status, detail, origin_of(error))


Reply = Answer | Failure


@dataclass(frozen=True)
class Profile:
    """What a warm worker says of itself."""

    max_upload_bytes: int
    """Importing this from the reader would load the decoders into the server."""


def origin_of(error: BaseException) -> str:
    frames = reversed(traceback.extract_tb(error.__traceback__))
    places = (f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return " < ".join([type(error).__name__, *places])
