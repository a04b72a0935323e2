"""An error as clients see it, over HTTP and in a JSON line."""

from typing import Self

from octdr.result import Record
from octdr.workers.messages import Failure


class Problem(Record):
    """RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    """Stable, for programs to match on."""
    detail: str
    """What went wrong, and what to do about it."""

    @classmethod
    def of(cls, failure: Failure) -> Self:
        status = failure.status
        return cls(title=status.phrase, status=status, code=failure.code, detail=failure.detail)
