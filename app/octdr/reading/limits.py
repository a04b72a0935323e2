"""The largest input that is read. Each is checked before the memory for it is allocated."""

from octdr.errors import TooLargeError, UnreadableFileError

MAX_UPLOAD_BYTES = 1024 * 2**20
"""Twice a 16-bit cube of 992 x 512 x 512, the largest that scanners commonly export."""
MAX_FRAME_PIXELS = 40_000_000
"""More than a screenshot of an 8K display."""
MAX_FRAMES = 2048
"""Every frame is traced, and these fit a job's default time limit."""
MAX_SIDE = 16_384
MAX_MEMBERS = 10_000
"""Of a ZIP. macOS adds a second member for each file."""
MAX_XML_BYTES = 8 * 2**20
"""A HEYEX export takes under 1 kB a frame."""


def check_bytes(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise TooLargeError(
            f"The file is over the limit of {MAX_UPLOAD_BYTES // 2**20} MiB, as sent or unpacked. "
            "Export the macular scan alone, or as lossless JPEG."
        )


def check_frame(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise UnreadableFileError("The file declares an image with no pixels. Export it again.")
    if width * height > MAX_FRAME_PIXELS or max(width, height) > MAX_SIDE:
        raise TooLargeError(
            f"The image is {width} x {height} pixels; the limit is {MAX_FRAME_PIXELS:,} pixels, "
            f"and {MAX_SIDE:,} a side. Export the B-scan alone, at its own size."
        )


def check_frames(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise TooLargeError(
            f"The file has more than {MAX_FRAMES} frames. Export one macular scan a file."
        )


def check_members(members: int) -> None:
    if members > MAX_MEMBERS:
        raise TooLargeError(
            f"The ZIP has more than {MAX_MEMBERS:,} members. Send one macular scan a ZIP."
        )
