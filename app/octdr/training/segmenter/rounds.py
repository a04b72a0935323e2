"""The training recipe: learn from simulated and drawn scans, then from model-labelled ones too."""

import logging
from pathlib import Path

import numpy as np
import torch

from octdr.segmentation.network import NetworkSegmenter
from octdr.training.segmenter import batches, losses, network
from octdr.training.segmenter.loop import optimise
from octdr.training.segmenter.scans import RealScans
from octdr.training.segmenter.self_training import model_label

logger = logging.getLogger(__name__)

ROUNDS = ((0.004, 4000, 3600), (0.004, 4000, 8000), (0.002, 3600, 4400))
"""The peak learning rate, and the steps of the locator and of the tracer. Each round's networks
label the scans for the next."""


def train_networks(scans: RealScans, checkpoints: Path, effort: float = 1) -> tuple[bytes, bytes]:
    """The locator and the tracer, as ONNX."""
    checkpoints.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    jobs = (
        ("locator", network.new_locator(), losses.locator_loss, batches.locator_batches),
        ("tracer", network.new_tracer(), losses.tracer_loss, batches.tracer_batches),
    )
    exported: list[bytes] = []
    for number, (rate, *round_steps) in enumerate(ROUNDS, 1):
        labelled = []
        if exported:
            teacher = NetworkSegmenter(*exported)
            labelled = [
                scan for pixels in scans.unlabelled if (scan := model_label(pixels, teacher))
            ]
            logger.info("Model-labelled %d of %d scans", len(labelled), len(scans.unlabelled))
        exported = []
        for (name, model, loss, make_batches), steps in zip(jobs, round_steps, strict=True):
            rng, checkpoint = np.random.default_rng(number), checkpoints / f"{name}{number}.pt"
            stream = make_batches(batches.scan_stream(scans.drawn, labelled, rng), rng)
            optimise(model, loss, stream, max(round(steps * effort), 1), rate, checkpoint)
            network.export(model, checkpoint.with_suffix(".onnx"))
            exported.append(checkpoint.with_suffix(".onnx").read_bytes())
    return exported[0], exported[1]
