"""From a file's bytes to B-scans."""

from octdr.reading.recording import Recording, open_recording

__all__ = ["Recording", "open_recording"]
