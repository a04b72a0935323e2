"""Who may call: the holder of an API key or, where there are none, a program on this machine."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from octdr.errors import ForbiddenError, UnauthorizedError

bearer = HTTPBearer(auto_error=False, description="One of the keys in OCTDR_API_KEYS.")


class KeyCheck:
    """A route's dependency. It runs before the body is read, and names the caller `key-N`."""

    def __init__(self, keys: Sequence[SecretStr]) -> None:
        self._digests = [_digest(key.get_secret_value().encode()) for key in keys]

    async def __call__(
        self,
        request: Request,
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)],
    ) -> None:
        digest = _digest(given.credentials.encode("latin-1") if given else b"")
        matches = [hmac.compare_digest(digest, known) for known in self._digests]
        if not any(matches):
            raise UnauthorizedError("Send a valid API key, as `Authorization: Bearer KEY`.")
        request.state.record.caller = f"key-{matches.index(True) + 1}"


def _digest(key: bytes) -> bytes:
    """Digests are all of one length, so comparing them does not reveal a key's."""
    return hashlib.sha256(key).digest()


class LocalOnly:
    """Loopback keeps out other machines, but not a web page open in a browser on this one.

    Such a page can post to any address, and can read the answers too if its own name is made to
    resolve to loopback (DNS rebinding). The first shows in `Origin`, and the second in `Host`.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "localhost")  # HTTP/1.0 may omit it; no browser does.
        if not is_loopback(re.sub(r":\d*$", "", host).strip("[]")):
            raise ForbiddenError(
                "Without API keys, only localhost and loopback addresses are served. Use one, set "
                "OCTDR_API_KEYS, or pass --gateway-authenticates if a gateway checks every caller."
            )
        if scope["method"] not in ("GET", "HEAD") and _is_cross_site(headers, host):
            raise ForbiddenError(
                "Without API keys, a page from another site may not send scans. Use this "
                "server's own page, or set OCTDR_API_KEYS."
            )
        await self._app(scope, receive, send)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_cross_site(headers: Headers, host: str) -> bool:
    """Programs send neither header, and older browsers only `Origin`."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != host
