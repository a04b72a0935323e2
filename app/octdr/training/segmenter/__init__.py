"""Trains the two segmentation networks. Needs the `segmenter` extra."""
