"""How messages and files cross a worker's pipes. A message is a length, then a pickle."""

import mmap
import pickle
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:  # A worker would otherwise import asyncio as it starts.
    from asyncio import StreamReader

_LENGTH = struct.Struct("!Q")
BLOCK_BYTES = 2**21
"""One huge page."""


def encode(message: object) -> bytes:
    body = pickle.dumps(message)
    return _LENGTH.pack(len(body)) + body


def read(stream: BinaryIO) -> Any:
    """Raises `EOFError` if the other side has gone."""
    (length,) = _LENGTH.unpack(read_exactly(stream, _LENGTH.size))
    return pickle.loads(read_exactly(stream, length))


async def receive(stream: "StreamReader") -> Any:
    """As `read`, for the parent."""
    (length,) = _LENGTH.unpack(await stream.readexactly(_LENGTH.size))
    return pickle.loads(await stream.readexactly(length))


def read_exactly(stream: BinaryIO, length: int) -> bytes:
    data = stream.read(length)
    if len(data) < length:
        raise EOFError
    return data


class Payload:
    """An upload on its way to a worker.

    All but the first block are anonymous mappings, unmapped as they are sent, so that a cube is
    never held by the server and the worker at once. A B-scan fits in the first block.
    """

    def __init__(self) -> None:
        self._head = bytearray()
        self._blocks: deque[mmap.mmap] = deque()
        self.size = 0

    def append(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        if self.size <= BLOCK_BYTES:
            self._head += data
            return
        rest = memoryview(data)
        while rest:
            if not self._blocks or self._blocks[-1].tell() == BLOCK_BYTES:
                self._blocks.append(_new_block())
            block = self._blocks[-1]
            rest = rest[block.write(rest[: BLOCK_BYTES - block.tell()]) :]

    def take(self) -> Iterator[memoryview]:
        """Give the bytes up, in order. This can be done once."""
        yield memoryview(self._head)
        while self._blocks:
            block = self._blocks.popleft()
            yield memoryview(block)[: block.tell()]


def _new_block() -> mmap.mmap:
    block = mmap.mmap(-1, BLOCK_BYTES, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # Only Linux has it, and there one fault replaces 512.
        block.madvise(mmap.MADV_HUGEPAGE)
    return block
