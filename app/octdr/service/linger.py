"""Lets a refusal reach a client that is still sending.

Closing a socket with unread data resets it, and a client such as urllib then sees a broken pipe
in place of its 401 or 503. uvicorn drains only the connections that it keeps alive.
"""

import asyncio
import contextlib

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LINGER_S = 5


class Linger:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not _closes_afterwards(scope):
            return await self._app(scope, receive, send)
        unread = True

        async def read() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_but_stay(message: Message) -> None:
            await send({**message, "more_body": True})

        await self._app(scope, read, send_but_stay)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LINGER_S):
                while unread:
                    await read()
        return await send({"type": "http.response.body"})


def _closes_afterwards(scope: Scope) -> bool:
    connection = Headers(scope=scope).get("connection", "")
    return scope["http_version"] == "1.0" or "close" in connection.lower()
