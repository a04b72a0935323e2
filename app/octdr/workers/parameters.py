"""The parameters that come with a scan, as a query, a form or a command line gives them."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from octdr.options import Options, ReportFormat, SegmenterName
from octdr.workers.errors import InvalidParameterError
from octdr.workers.messages import Diagnose, Job, Segment


class Parameters(Options):
    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, values: Mapping[str, object]) -> dict[str, object]:
        """Browsers send an empty input as `name=`, and httpx sends None so."""
        return {name: value for name, value in values.items() if value != ""}

    @field_validator("include", mode="before")
    @classmethod
    def _split_commas(cls, include: str | Iterable[str]) -> list[str]:
        lists = [include] if isinstance(include, str) else include
        return [name.strip() for names in lists for name in names.split(",") if name.strip()]

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise _invalid_parameters(error.errors()) from None

    def options(self) -> Options:
        return Options(**{name: getattr(self, name) for name in Options.model_fields})

    @abstractmethod
    def job(self, id: str | None, subject: str | None) -> Job: ...


class DiagnoseParameters(Parameters):
    format: ReportFormat = Field(ReportFormat.JSON, description="The form of the answer.")

    def job(self, id: str | None, subject: str | None) -> Job:
        return Diagnose(self.options(), self.format, id, subject)


class SegmentParameters(Parameters):
    segmenter: SegmenterName = Field(SegmenterName.NETWORK, description="What traces the layers.")
    format: Literal["json"] = Field("json", description="A tracing has no other form.")

    def job(self, id: str | None, subject: str | None) -> Job:
        return Segment(self.options(), self.segmenter)


def gather(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """One value a name. Repeats of `include` add up, and those of any other must agree."""
    values: dict[str, str] = {}
    for name, value in pairs:
        if name == "include":
            values[name] = f"{values.get(name, '')},{value}"
        elif value and values.setdefault(name, value) != value:
            raise InvalidParameterError(f"`{name}` has two different values. Send one.")
    return values


def _invalid_parameters(faults: Iterable[Mapping[str, Any]]) -> InvalidParameterError:
    return InvalidParameterError(" ".join(_describe(fault) for fault in faults))


def _describe(fault: Mapping[str, Any]) -> str:
    name = [part for part in fault["loc"] if isinstance(part, str)][-1]
    if fault["type"] != "extra_forbidden":
        return f"`{name}`: {fault['msg']}."
    if name == "subject":
        return "`subject`: Send it as a form field beside `file`, since proxies log URLs."
    return f"`{name}`: There is no such parameter."
