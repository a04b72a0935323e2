"""What is known about a request. Nothing here may name a patient or a file."""

from dataclasses import dataclass
from typing import cast

from starlette.requests import Request

from octdr.workers.messages import Failure, Summary


@dataclass
class RequestRecord:
    id: str
    method: str
    client: str | None
    route: str | None = None
    """The route's pattern. The path and the query are the caller's text, and are not kept."""
    caller: str = "anonymous"
    input_sha256: str | None = None
    input_bytes: int | None = None
    status: int | None = None
    summary: Summary | None = None
    failure: Failure | None = None
    seconds: float = 0.0


def record_of(request: Request) -> RequestRecord:
    return cast(RequestRecord, request.state.record)
