"""From a traced scan to the numbers that the classifier sees."""

from octdr.markers.descriptors import Marker, Markers, measure

__all__ = ["Marker", "Markers", "measure"]
