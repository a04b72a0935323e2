"""Reads a request's body into memory, within the bounds of the queue.

Starlette's own form parser is not used, because it spools large files to disk.
"""

import asyncio
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from octdr import errors
from octdr.errors import InvalidParameterError, MissingFileError, OverloadedError, TooLargeError
from octdr.workers.jobs import Payload

SLOWEST_BYTES_PER_S = 8000
MAX_VISIT_FILES = 16
MAX_FIELDS = 16 + 3 * MAX_VISIT_FILES
"""Each file of a visit may have its eye and two pixel sizes stated."""
MAX_FIELD_BYTES = 1024
_MALFORMED = (
    "The multipart body is cut short or does not match its boundary. Let your HTTP library "
    "set Content-Type, or send the scan as the whole body."
)


@dataclass
class Admission:
    """Bounds the work that the service holds.

    Bytes count as they arrive, and a request once it is whole. A slow sender therefore holds only
    what it has sent, and no place in the queue.
    """

    max_requests: int
    max_bytes: int
    max_upload_bytes: int
    requests: int = 0
    bytes: int = 0

    def screen(self, declared_bytes: int = 0) -> None:
        """Refuse, before its body is read, a request that cannot fit."""
        self._check_bytes(declared_bytes, declared_bytes)
        if self.requests >= self.max_requests:
            raise OverloadedError("The queue is full. Try again shortly.")

    @contextmanager
    def memory(self) -> Iterator[Callable[[int], None]]:
        """Give a function that claims more bytes for one request, until the block ends."""
        held = 0

        def claim(size: int) -> None:
            nonlocal held
            self._check_bytes(held + size, size)
            held += size
            self.bytes += size

        try:
            yield claim
        finally:
            self.bytes -= held

    @contextmanager
    def place(self) -> Iterator[None]:
        self.screen()
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    def _check_bytes(self, whole: int, more: int) -> None:
        if whole > (limit := min(self.max_upload_bytes, self.max_bytes)):
            raise TooLargeError(
                f"The upload is over the limit of {limit / 2**20:g} MiB. "
                "Export the macular scan alone, or compress it losslessly."
            )
        if self.bytes + more > self.max_bytes:
            raise OverloadedError("The queue has no room for this file. Try again shortly.")


class Upload(Payload):
    """The scans of a multipart form, or else the whole body as one scan."""

    def __init__(self) -> None:
        super().__init__()
        self.hash = hashlib.sha256()
        self.fields: list[tuple[str, str]] = []
        self.files: list[tuple[str, int]] = []
        """The form field and the length of each file."""

    def append(self, data: bytes | memoryview) -> None:
        super().append(data)
        self.hash.update(data)

    async def read(
        self, request: Request, claim: Callable[[int], None], patience_s: float, of_visit: bool
    ) -> None:
        media_type, parameters = parse_options_header(request.headers.get("content-type"))
        form = None
        if media_type.strip() == b"multipart/form-data":
            form = FormReader(parameters.get(b"boundary", b""), self.append, of_visit)
        write, now = form.write if form else self.append, asyncio.get_running_loop().time
        deadline, more = now() + patience_s, True
        while more:
            try:
                async with asyncio.timeout_at(deadline):
                    message = await request.receive()
            except TimeoutError as error:
                advice = "The upload stalled or was too slow. Send it again."
                raise errors.SlowUploadError(advice) from error
            if message["type"] == "http.disconnect":
                raise errors.HungUpError
            chunk, more = message.get("body", b""), message.get("more_body", False)
            claim(len(chunk))
            write(chunk)
            # Each chunk buys time, up to `patience_s`, so a trickle ends as a stall does.
            deadline = min(deadline + len(chunk) / SLOWEST_BYTES_PER_S, now() + patience_s)
        self.fields = form.finish() if form else []
        self.files = form.files if form else [("file", self.size)]
        if not self.size:
            raise MissingFileError(
                "No scan was sent, or it is empty. Send it as the multipart field `file`, or as "
                "the whole body."
            )


@dataclass
class _FormPart:
    name: str
    is_scan: bool
    has_filename: bool
    size: int = 0
    text: bytearray = field(default_factory=bytearray)


class FormReader:
    """Passes the scans to `on_file`, piece by piece, and keeps the other fields."""

    def __init__(
        self, boundary: bytes, on_file: Callable[[memoryview], None], of_visit: bool = False
    ) -> None:
        self._on_file, self._of_visit = on_file, of_visit
        self._parts: list[_FormPart] = []
        self._name, self._value, self._disposition = bytearray(), bytearray(), b""
        self._complete = False
        with _parsing():
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": lambda data, start, end: self._name.extend(data[start:end]),
                    "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._begin_part,
                    "on_part_data": self._add_to_part,
                    "on_end": self._end,
                },
            )

    @property
    def files(self) -> list[tuple[str, int]]:
        """Less what a browser sends for an input that was left empty."""
        return [(p.name, p.size) for p in self._parts if p.is_scan and (p.size or p.has_filename)]

    def write(self, chunk: bytes) -> None:
        with _parsing():
            self._parser.write(chunk)

    def finish(self) -> list[tuple[str, str]]:
        """The text fields, as names and values. A name may be repeated."""
        if not self._complete:
            raise errors.MalformedUploadError(_MALFORMED)
        try:
            return [(part.name, part.text.decode()) for part in self._parts if not part.is_scan]
        except UnicodeDecodeError as error:
            raise InvalidParameterError("Send each text field as UTF-8.") from error

    def _end_header(self) -> None:
        if self._name.lower() == b"content-disposition":
            self._disposition = bytes(self._value)
        self._name, self._value = bytearray(), bytearray()

    def _begin_part(self) -> None:
        _, parameters = parse_options_header(self._disposition)
        name, self._disposition = parameters.get(b"name", b"").decode("latin-1"), b""
        is_scan = name == "file" or (self._of_visit and name == "prior")
        has_filename = bool(parameters.get(b"filename"))
        earlier = sum(part.is_scan == is_scan for part in self._parts)
        if is_scan and earlier and not self._of_visit:
            raise InvalidParameterError("Send one scan a request, or several to /visit.")
        if is_scan and earlier == MAX_VISIT_FILES:
            raise TooLargeError(f"Send no more than {MAX_VISIT_FILES} files a visit.")
        if not is_scan and has_filename:
            raise MissingFileError(
                "Send each scan in the field `file` or, to /visit, an earlier one in `prior`."
            )
        if not is_scan and earlier == MAX_FIELDS:
            raise InvalidParameterError(f"Send no more than {MAX_FIELDS} fields.")
        self._parts.append(_FormPart(name, is_scan, has_filename))

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        part = self._parts[-1]
        part.size += end - start
        if part.is_scan:
            self._on_file(memoryview(data)[start:end])
        elif part.size <= MAX_FIELD_BYTES:
            part.text += data[start:end]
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
        raise errors.MalformedUploadError(_MALFORMED) from error
