"""Splits a multipart body as it streams in. Starlette's own parser spools large files to disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from octdr.service.errors import MalformedUploadError, MissingFileError
from octdr.workers.errors import InvalidParameterError

FILE_FIELD = "file"
MAX_FIELDS = 16
MAX_FIELD_BYTES = 1024


class FormReader:
    """Passes the field `file` to `on_file`, piece by piece, and keeps the other fields."""

    def __init__(self, boundary: bytes, on_file: Callable[[memoryview], None]) -> None:
        self._on_file = on_file
        self._fields: list[tuple[str, bytearray]] = []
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

    def write(self, chunk: bytes) -> None:
        with _parsing():
            self._parser.write(chunk)

    def finish(self) -> list[tuple[str, str]]:
        """The text fields, as names and values. A name may be repeated."""
        if not self._complete:
            raise _malformed()
        try:
            return [(name, value.decode()) for name, value in self._fields if name != FILE_FIELD]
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
        if parameters.get(b"filename") and name != FILE_FIELD:
            raise MissingFileError("Send the scan, and no other file, in the field `file`.")
        if name == FILE_FIELD and name in dict(self._fields):
            raise InvalidParameterError("Send one scan a request.")
        if len(self._fields) == MAX_FIELDS:
            raise InvalidParameterError(f"Send no more than {MAX_FIELDS} fields.")
        self._fields.append((name, bytearray()))

    def _add_to_field(self, data: bytes, start: int, end: int) -> None:
        name, value = self._fields[-1]
        if name == FILE_FIELD:
            self._on_file(memoryview(data)[start:end])
        elif len(value) + end - start <= MAX_FIELD_BYTES:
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
