"""From a traced scan to the numbers that the classifier sees."""

from octdr.markers.descriptors import RETINA_MARKERS, Marker, Markers, measure

__all__ = ["RETINA_MARKERS", "Marker", "Markers", "measure"]
