"""The papers' joint model of shape, intensity and spatial smoothness. See docs/atlas.md."""

from octdr.segmentation.atlas.database import ShapeDatabase
from octdr.segmentation.atlas.segmenter import AtlasSegmenter

__all__ = ["AtlasSegmenter", "ShapeDatabase"]
