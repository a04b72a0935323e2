"""Trains the image network. `network` needs the `segmenter` extra."""
