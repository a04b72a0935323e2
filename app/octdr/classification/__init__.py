"""From a frame's features to probabilities and an outcome."""

from octdr.classification.classifier import Classifier, Verdict

__all__ = ["Classifier", "Verdict"]
