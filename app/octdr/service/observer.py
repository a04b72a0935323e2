"""Gives each request an id, and accounts for it exactly once, however it ends."""

import re
import time
from collections.abc import Callable, Sequence
from uuid import uuid4

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from octdr.service.problems import problem_response
from octdr.service.record import RequestRecord
from octdr.workers.messages import Failure

USABLE_ID = re.compile(r"[ -~]{1,200}")


class Observer:
    def __init__(self, app: ASGIApp, listeners: Sequence[Callable[[RequestRecord], None]]) -> None:
        self._app, self._listeners = app, listeners

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, request = time.perf_counter(), Request(scope)
        record = request.state.record = _open_record(request)

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                record.status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", record.id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            response = problem_response(record, Failure.of(error))
            if record.status is None:
                await response(scope, receive, send_with_id)
        finally:
            record.route = getattr(scope.get("route"), "path", None)
            record.seconds = time.perf_counter() - started
            for listener in self._listeners:
                listener(record)


def _open_record(request: Request) -> RequestRecord:
    given = request.headers.get("x-request-id", "")
    return RequestRecord(
        id=given if USABLE_ID.fullmatch(given) else str(uuid4()),
        method=request.method,
        client=request.client.host if request.client else None,
    )
