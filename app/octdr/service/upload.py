"""Reads a request's body into memory, and never onto disk."""

import asyncio
import hashlib
from collections.abc import Callable

from python_multipart.multipart import parse_options_header
from starlette.requests import ClientDisconnect, Request

from octdr.service.errors import HungUpError, MissingFileError, SlowUploadError
from octdr.service.form import FormReader
from octdr.workers.payload import Payload

SLOWEST_BYTES_PER_S = 8000


class Upload:
    def __init__(self) -> None:
        self.payload = Payload()
        self.hash = hashlib.sha256()
        self.fields: list[tuple[str, str]] = []

    def append(self, data: bytes | memoryview) -> None:
        self.payload.append(data)
        self.hash.update(data)


async def read_upload(request: Request, claim: Callable[[int], None], patience_s: float) -> Upload:
    """Take the scan from the multipart field `file`, or else the whole body as the scan."""
    upload = Upload()
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    if media_type.strip() == b"multipart/form-data":
        form = FormReader(parameters.get(b"boundary", b""), upload.append)
        await _stream(request, claim, form.write, patience_s)
        upload.fields = form.finish()
    else:
        await _stream(request, claim, upload.append, patience_s)
    if not upload.payload.size:
        raise MissingFileError(
            "No scan was sent, or it is empty. Send it as the multipart field `file`, or as the "
            "whole body."
        )
    return upload


async def _stream(
    request: Request,
    claim: Callable[[int], None],
    write: Callable[[bytes], None],
    patience_s: float,
) -> None:
    """Each chunk buys back time, up to `patience_s`: a stall ends the upload, as does a trickle."""
    now = asyncio.get_running_loop().time
    deadline = now() + patience_s
    try:
        async with asyncio.timeout_at(deadline) as limit:
            async for chunk in request.stream():
                claim(len(chunk))
                write(chunk)
                deadline = min(deadline + len(chunk) / SLOWEST_BYTES_PER_S, now() + patience_s)
                limit.reschedule(deadline)
    except TimeoutError as error:
        raise SlowUploadError("The upload stalled or was too slow. Send it again.") from error
    except ClientDisconnect as error:
        raise HungUpError from error
