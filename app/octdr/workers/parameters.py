"""The parameters that come with a scan, as a query, a form or a command line gives them."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator

from octdr.options import Options, ReportFormat, SegmenterName
from octdr.workers.errors import InvalidParameterError
from octdr.workers.messages import Diagnose, Job, Segment


class Parameters(Options):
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
            raise invalid_parameters(error.errors()) from None

    def with_fields(self, fields: Mapping[str, str]) -> Self:
        """Add a form's fields. One that contradicts the query is refused."""
        if not fields:
            return self
        given = self.model_dump(exclude_defaults=True)
        merged = self.parse({**given, **fields})
        for name in given:
            if getattr(merged, name) != getattr(self, name):
                raise InvalidParameterError(f"The query and the form disagree on `{name}`.")
        return merged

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

    def job(self, id: str | None, subject: str | None) -> Job:
        return Segment(self.options(), self.segmenter)


def invalid_parameters(faults: Iterable[Mapping[str, Any]]) -> InvalidParameterError:
    return InvalidParameterError(" ".join(_describe(fault) for fault in faults))


def _describe(fault: Mapping[str, Any]) -> str:
    name = [part for part in fault["loc"] if isinstance(part, str)][-1]
    unknown = fault["type"] == "extra_forbidden"
    return f"`{name}`: {'There is no such parameter' if unknown else fault['msg']}."
