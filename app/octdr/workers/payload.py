"""A file's bytes on their way to a worker."""

import mmap
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

BLOCK_BYTES = 2**21
"""One huge page."""


class Payload:
    """Past its first block, held in mappings, each returned to the system once it has been sent.

    The heap would keep them, and a cube would then take its size in two processes at once.
    A single B-scan fits in the first block, and so pays for no fresh pages.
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
