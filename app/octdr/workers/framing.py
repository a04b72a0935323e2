"""How messages cross a worker's pipes: a length, then that many bytes."""

import pickle
import struct
from typing import Any, BinaryIO

LENGTH = struct.Struct("!Q")


def encode(message: object) -> bytes:
    body = pickle.dumps(message)
    return LENGTH.pack(len(body)) + body


def read(stream: BinaryIO) -> Any:
    """Raises `EOFError` if the other side has gone."""
    (length,) = LENGTH.unpack(read_exactly(stream, LENGTH.size))
    return pickle.loads(read_exactly(stream, length))


def read_exactly(stream: BinaryIO, length: int) -> bytes:
    data = stream.read(length)
    if len(data) < length:
        raise EOFError
    return data
