"""Bounds the work that the service holds, in requests and in bytes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from octdr.errors import OverloadedError, TooLargeError

MIB = 2**20


class Admission:
    """Bytes count as they arrive, and a request once it is whole.

    A slow sender therefore holds only what it has sent, and no place in the queue.
    """

    def __init__(self, max_requests: int, max_bytes: int, max_upload_bytes: int) -> None:
        self.max_requests, self.max_bytes = max_requests, max_bytes
        self.max_upload_bytes = min(max_upload_bytes, max_bytes)
        self.requests = self.bytes = 0

    def screen(self, declared_bytes: int) -> None:
        """Refuse, before its body is read, a request that cannot fit."""
        self._check_upload(declared_bytes)
        self._check_bytes(declared_bytes)
        self._check_requests()

    @contextmanager
    def memory(self) -> Iterator[Callable[[int], None]]:
        """Give a function that claims more bytes for one request, until the block ends."""
        held = 0

        def claim(size: int) -> None:
            nonlocal held
            self._check_upload(held + size)
            self._check_bytes(size)
            held += size
            self.bytes += size

        try:
            yield claim
        finally:
            self.bytes -= held

    @contextmanager
    def place(self) -> Iterator[None]:
        self._check_requests()
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    def _check_upload(self, size: int) -> None:
        if size > self.max_upload_bytes:
            raise TooLargeError(
                f"The upload is over the limit of {self.max_upload_bytes / MIB:g} MiB. "
                "Export the macular scan alone, or compress it losslessly."
            )

    def _check_bytes(self, more: int) -> None:
        if self.bytes + more > self.max_bytes:
            raise OverloadedError("The queue has no room for this file. Try again shortly.")

    def _check_requests(self) -> None:
        if self.requests >= self.max_requests:
            raise OverloadedError("The queue is full. Try again shortly.")
