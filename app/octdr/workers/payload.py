"""A file's bytes on their way to a worker."""

import mmap
from collections import deque
from collections.abc import Iterator

BLOCK_BYTES = 2**20


class Payload:
    """Held in mapped blocks, each returned to the system as soon as it has been sent.

    The heap would keep them, and a cube would then take its size in two processes at once.
    """

    def __init__(self) -> None:
        self._blocks: deque[mmap.mmap] = deque()
        self.size = 0

    def append(self, data: bytes | memoryview) -> None:
        rest = memoryview(data)
        self.size += len(rest)
        while rest:
            if not self._blocks or self._blocks[-1].tell() == BLOCK_BYTES:
                self._blocks.append(mmap.mmap(-1, BLOCK_BYTES, access=mmap.ACCESS_COPY))
            block = self._blocks[-1]
            rest = rest[block.write(rest[: BLOCK_BYTES - block.tell()]) :]

    def take(self) -> Iterator[memoryview]:
        """Give the bytes up, in order. This can be done once."""
        while self._blocks:
            block = self._blocks.popleft()
            yield memoryview(block)[: block.tell()]
