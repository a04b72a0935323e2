"""From a traced scan to the numbers that the classifier sees."""

from octdr.markers.descriptors import Marker, Markers, measure
from octdr.markers.macula import MARKER_VERSION, Macula

__all__ = ["MARKER_VERSION", "Macula", "Marker", "Markers", "measure"]
