"""Chooses the frame of a recording to diagnose."""

from octdr.reading import Recording
from octdr.scan import Scan
from octdr.segmentation.network import NetworkSegmenter


def choose_frame(recording: Recording, segmenter: NetworkSegmenter, frame: int | None) -> Scan:
    return recording.scan(frame or 0)
