"""Trains both networks on from a bundle's, side by side. Each resumes from its checkpoint."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from joblib import Parallel, delayed, parallel_config
from numpy.random import Generator
from torch import Tensor, nn

from octdr.training.segmenter import batches, losses, network
from octdr.training.segmenter.examples import Example
from octdr.training.segmenter.network import BoundaryNet
from octdr.training.segmenter.scans import RealScans

logger = logging.getLogger(__name__)

WARM_UP_STEPS = 60
COOL_DOWN_SHARE = 0.55
"""Of the steps. Until these begin, a run can be resumed with another effort."""
CHECKPOINT_STEPS = 200


@dataclass(frozen=True)
class Recipe:
    name: str
    new_network: Callable[[], BoundaryNet]
    loss: Callable[[BoundaryNet, Sequence[Example]], Tensor]
    batches: Callable[[RealScans, Generator], Iterator[list[Example]]]
    steps: int
    peak_rate: float
    """As a share of each layer's typical weight: without batch norm, these differ a hundredfold."""


LOCATOR = Recipe(
    "locator", network.new_locator, losses.locator_loss, batches.locator_batches, 3600, 0.004
)
TRACER = Recipe(
    "tracer", network.new_tracer, losses.tracer_loss, batches.tracer_batches, 14000, 0.01
)


def train_networks(
    scans: RealScans, locator: bytes, tracer: bytes, checkpoints: Path, effort: float = 1
) -> list[bytes]:
    """The locator and the tracer, from ONNX to ONNX."""
    checkpoints.mkdir(parents=True, exist_ok=True)
    with parallel_config("loky", inner_max_num_threads=1, max_nbytes=None):
        return list(
            Parallel(2)(
                delayed(train)(recipe, start, scans, checkpoints, effort)
                for recipe, start in ((LOCATOR, locator), (TRACER, tracer))
            )
        )


def train(
    recipe: Recipe, start: bytes, scans: RealScans, checkpoints: Path, effort: float
) -> bytes:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    model, steps = recipe.new_network(), max(round(recipe.steps * effort), 1)
    network.start_from(model, start)
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(
        _layer_groups(model), betas=(0.9, 0.98), weight_decay=0, fused=True
    )
    checkpoint, done, running = checkpoints / f"{recipe.name}.pt", 0, 0.0
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint)
        model.load_state_dict(weights)
        optimiser.load_state_dict(moments)
        logger.info("%s: resuming after step %d of %d", recipe.name, done, steps)
    stream = recipe.batches(scans, np.random.default_rng(done))
    for step in range(done + 1, steps + 1):
        left = 1 - (step - 1) / steps
        rate = recipe.peak_rate * min(step / WARM_UP_STEPS, 1, left / COOL_DOWN_SHARE)
        for group in optimiser.param_groups:
            group["lr"] = rate * group["scale"]
        value = recipe.loss(model, next(stream))
        optimiser.zero_grad()
        value.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(model.parameters(), 5, error_if_nonfinite=True)
        optimiser.step()
        running += (value.item() - running) / min(step - done, 100)
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save((step, model.state_dict(), optimiser.state_dict()), partial)
            partial.replace(checkpoint)
            logger.info("%s: step %d of %d, loss %.3f", recipe.name, step, steps, running)
    return network.export(model)


def _layer_groups(model: BoundaryNet) -> list[dict[str, Any]]:
    layers = [module for module in model.modules() if isinstance(module, nn.Conv2d)]
    return [
        *({"params": [layer.weight], "scale": layer.weight.std().item()} for layer in layers),
        {"params": [layer.bias for layer in layers], "scale": 0.3},
    ]
