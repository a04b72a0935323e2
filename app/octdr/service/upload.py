"""Reads a request's body into memory. Starlette's own form parser spools large files to disk."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect, Request

from octdr.errors import (
    HungUpError,
    InvalidParameterError,
    MalformedUploadError,
    MissingFileError,
    SlowUploadError,
    TooLargeError,
)
from octdr.workers.pipes import Payload

SLOWEST_BYTES_PER_S = 8000
FILE_FIELD, PRIOR_FIELD = "file", "prior"
MAX_FIELDS = 16
MAX_VISIT_FILES = 16
MAX_FIELD_BYTES = 1024


class Upload:
    def __init__(self) -> None:
        self.payload = Payload()
        self.hash = hashlib.sha256()
        self.fields: list[tuple[str, str]] = []
        self.files: list[tuple[str, int]] = []
        """The field and the length of each file in `payload`."""

    def append(self, data: bytes | memoryview) -> None:
        self.payload.append(data)
        self.hash.update(data)


async def read_upload(
    request: Request, claim: Callable[[int], None], patience_s: float, of_visit: bool = False
) -> Upload:
    """Take the scans from the multipart form, or else the whole body as the scan."""
    upload = Upload()
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    if media_type.strip() == b"multipart/form-data":
        form = FormReader(parameters.get(b"boundary", b""), upload.append, of_visit)
        await _stream(request, claim, form.write, patience_s)
        upload.fields, upload.files = form.finish(), form.files
    else:
        await _stream(request, claim, upload.append, patience_s)
        upload.files = [(FILE_FIELD, upload.payload.size)]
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


@dataclass
class _File:
    field: str
    has_name: bool
    size: int = 0


class FormReader:
    """Passes the scans to `on_file`, piece by piece, and keeps the other fields."""

    def __init__(
        self, boundary: bytes, on_file: Callable[[memoryview], None], of_visit: bool = False
    ) -> None:
        self._on_file, self._of_visit = on_file, of_visit
        self._fields: list[tuple[str, bytearray]] = []
        self._files: list[_File] = []
        self._in_file = False
        self._header = self._value = self._disposition = b""
        self._complete = False
        with _parsing():
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._add_to_header,
                    "on_header_value": self._add_to_value,
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._begin_field,
                    "on_part_data": self._add_to_field,
                    "on_end": self._end,
                },
            )

    @property
    def files(self) -> list[tuple[str, int]]:
        """Less what a browser sends for an input that was left empty."""
        return [(file.field, file.size) for file in self._files if file.size or file.has_name]

    def write(self, chunk: bytes) -> None:
        with _parsing():
            self._parser.write(chunk)

    def finish(self) -> list[tuple[str, str]]:
        """The text fields, as names and values. A name may be repeated."""
        if not self._complete:
            raise _malformed()
        try:
            return [(name, value.decode()) for name, value in self._fields]
        except UnicodeDecodeError as error:
            raise InvalidParameterError("Send each text field as UTF-8.") from error

    def _add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _add_to_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = self._value
        self._header = self._value = b""

    def _begin_field(self) -> None:
        _, parameters = parse_options_header(self._disposition)
        name, self._disposition = parameters.get(b"name", b"").decode("latin-1"), b""
        has_name = bool(parameters.get(b"filename"))
        self._in_file = name == FILE_FIELD or (self._of_visit and name == PRIOR_FIELD)
        if self._in_file:
            if self._files and not self._of_visit:
                raise InvalidParameterError("Send one scan a request, or several to /visit.")
            if len(self._files) == MAX_VISIT_FILES:
                raise TooLargeError(f"Send no more than {MAX_VISIT_FILES} files a visit.")
            self._files.append(_File(name, has_name))
        elif has_name:
            raise MissingFileError(
                "Send each scan in the field `file` or, to /visit, an earlier one in `prior`."
            )
        elif len(self._fields) == MAX_FIELDS:
            raise InvalidParameterError(f"Send no more than {MAX_FIELDS} fields.")
        else:
            self._fields.append((name, bytearray()))

    def _add_to_field(self, data: bytes, start: int, end: int) -> None:
        if self._in_file:
            self._files[-1].size += end - start
            self._on_file(memoryview(data)[start:end])
        elif len(value := self._fields[-1][1]) + end - start <= MAX_FIELD_BYTES:
            value.extend(data[start:end])
        else:
            raise InvalidParameterError(
                f"A text field is over {MAX_FIELD_BYTES} bytes. The scan goes in the field `file`."
            )

    def _end(self) -> None:
        self._complete = True


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except FormParserError as error:
        raise _malformed() from error


def _malformed() -> MalformedUploadError:
    return MalformedUploadError(
        "The multipart body is cut short or does not match its boundary. Let your HTTP library "
        "set Content-Type, or send the scan as the whole body."
    )
