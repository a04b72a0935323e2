"""The commands over scans with drawn boundaries."""

from octdr.cli.score_layers import score_layers
from octdr.cli.train_atlas import train_atlas
from octdr.cli.train_segmenter import train_segmenter

__all__ = ["score_layers", "train_atlas", "train_segmenter"]
