"""From a decoded frame, as a viewer may have drawn it, to the B-scan alone."""

from octdr.reading.pictures.cleaning import to_scan

__all__ = ["to_scan"]
