"""ZIP members and deflated data as seekable streams. Nothing is unpacked whole, or to disk."""

import io
import struct
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import Any, BinaryIO

from octdr.errors import UnreadableFileError
from octdr.reading import limits
from octdr.signatures import LEAD_BYTES, is_hidden

Opener = Callable[[], BinaryIO]
"""Gives a new stream each time, so that thousands of files need not be open at once."""

_CHECKPOINT_BYTES = 2**20
"""A checkpoint takes about 40 kB, and going back to one costs a few milliseconds."""
_CHUNK_BYTES = 2**15
_DIRECTORY_ENTRY = b"PK\x01\x02"
_ENCRYPTED = 1


class ZipMember:
    def __init__(self, data: bytes, entry: zipfile.ZipInfo) -> None:
        self._data, self._deflated = data, entry.compress_type == zipfile.ZIP_DEFLATED
        self.path, self.size = PureWindowsPath(entry.filename), entry.file_size
        """As on Windows, where exports are made: either slash, and any case."""
        name, extra = struct.unpack_from("<26xHH", data, entry.header_offset)
        self._start = entry.header_offset + 30 + name + extra
        self.lead = self.open().read(LEAD_BYTES)

    def open(self) -> BinaryIO:
        kind = _Inflated if self._deflated else _Slice
        return io.BufferedReader(kind(io.BytesIO(self._data), self._start, self.size))

    def read(self) -> bytes:
        return self.open().read(self.size)


def members_of(data: bytes) -> list[ZipMember]:
    """A ZIP's files, with their checksums verified, in an order that is not the ZIP's own."""
    # zipfile parses every entry, whatever count the ZIP declares.
    limits.check_members(data.count(_DIRECTORY_ENTRY))
    archive = zipfile.ZipFile(io.BytesIO(data))
    entries = archive.infolist()
    limits.check_bytes(sum(entry.file_size for entry in entries))
    limits.check_bytes(sum(entry.compress_size for entry in entries))  # Members can overlap.
    # zipfile cannot bound the output of its other methods.
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(entry.flag_bits & _ENCRYPTED or entry.compress_type not in methods for entry in entries):
        raise UnreadableFileError(
            "This ZIP has a password, or an unusual compression. Make it again with Deflate."
        )
    for entry in entries:
        with archive.open(entry) as stream:
            while stream.read(_CHECKPOINT_BYTES):
                pass
    # Shorter names first, so that 2.dcm comes before 10.dcm.
    entries.sort(key=lambda entry: (len(entry.filename), entry.filename))
    members = (ZipMember(data, entry) for entry in entries if not entry.is_dir())
    return [member for member in members if not any(map(is_hidden, member.path.parts))]


def inflate(source: BinaryIO, start: int) -> BinaryIO:
    return io.BufferedReader(_Inflated(source, start, limits.MAX_UPLOAD_BYTES + 1, sized=False))


class _Slice(io.RawIOBase):
    name = ""  # pydicom asks every stream for one.

    def __init__(self, source: BinaryIO, start: int, size: int) -> None:
        self._source, self._start, self._size, self._position = source, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = self._end() if whence == io.SEEK_END else (0, self._position)[whence]
        self._position = origin + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        most = min(len(buffer), self._size - self._position)
        data = self._read(most) if most > 0 else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _end(self) -> int:
        return self._size

    def _read(self, most: int) -> bytes:
        self._source.seek(self._start + self._position)
        return self._source.read(most)


class _Inflated(_Slice):
    """Keeps the inflater's state at checkpoints, so that reading backward is linear too."""

    def __init__(self, source: BinaryIO, start: int, size: int, sized: bool = True) -> None:
        super().__init__(source, start, size)
        self._sized, self._fed, self._done = sized, start, 0
        self._inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        self._checkpoints = [(start, self._inflater.copy())]

    def _end(self) -> int:
        if self._sized:
            return self._size
        self._advance_to(self._size)
        return self._done

    def _read(self, most: int) -> bytes:
        self._advance_to(self._position)
        return self._inflate(most)

    def _advance_to(self, position: int) -> None:
        index = min(position // _CHECKPOINT_BYTES, len(self._checkpoints) - 1)
        if not index * _CHECKPOINT_BYTES <= self._done <= position:
            self._fed, saved = self._checkpoints[index]
            self._inflater, self._done = saved.copy(), index * _CHECKPOINT_BYTES
        while self._done < position and self._inflate(position - self._done):
            pass

    def _inflate(self, most: int) -> bytes:
        """Up to the next checkpoint. Empty only at the end."""
        if self._done == len(self._checkpoints) * _CHECKPOINT_BYTES:
            self._checkpoints.append((self._fed, self._inflater.copy()))
        most, data = min(most, _CHECKPOINT_BYTES - self._done % _CHECKPOINT_BYTES), b""
        while not (data or self._inflater.eof):
            self._source.seek(self._fed)
            packed = self._source.read(_CHUNK_BYTES)
            data = self._inflater.decompress(packed, most)
            if not (packed or data or self._inflater.eof):
                raise zlib.error("cut short")
            self._fed += len(packed) - len(self._inflater.unconsumed_tail)
        self._done += len(data)
        limits.check_bytes(self._done)
        return data
