"""How messages cross a worker's pipes: a length, then that many bytes."""

import pickle
import struct
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:  # A worker would otherwise import asyncio as it starts.
    from asyncio import StreamReader

_LENGTH = struct.Struct("!Q")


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
