"""Checks API keys."""

import hashlib
import hmac
from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import SecretStr

from octdr.service.errors import UnauthorizedError
from octdr.service.record import record_of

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
        record_of(request).caller = f"key-{matches.index(True) + 1}"


def _digest(key: bytes) -> bytes:
    """Digests are all of one length, so comparing them does not reveal a key's."""
    return hashlib.sha256(key).digest()
