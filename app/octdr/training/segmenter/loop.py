"""Trains both networks on from a bundle's, side by side. Each resumes from its checkpoint."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed, parallel_config
from numpy.random import Generator
from torch import Tensor, nn

from octdr.training.networks import Schedule, fit
from octdr.training.segmenter import batches, losses, network
from octdr.training.segmenter.examples import Example
from octdr.training.segmenter.network import BoundaryNet
from octdr.training.segmenter.scans import RealScans


@dataclass(frozen=True)
class Recipe:
    name: str
    new_network: Callable[[], BoundaryNet]
    loss: Callable[[BoundaryNet, Sequence[Example]], Tensor]
    batches: Callable[[RealScans, Generator], Iterator[list[Example]]]
    schedule: Schedule
    """Its rate is a share of each layer's typical weight, since those differ a hundredfold."""


LOCATOR = Recipe(
    "locator",
    network.new_locator,
    losses.locator_loss,
    batches.locator_batches,
    Schedule(3600, 0.003, 0.7),
)
TRACER = Recipe(
    "tracer",
    network.new_tracer,
    losses.tracer_loss,
    batches.tracer_batches,
    Schedule(15500, 0.008, 0.75),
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
    torch.manual_seed(0)
    model = recipe.new_network()
    network.start_from(model, start)

    def steps(done: int) -> Iterator[Tensor]:
        stream = recipe.batches(scans, np.random.default_rng(done))
        return (recipe.loss(model, batch) for batch in stream)

    checkpoint = checkpoints / f"{recipe.name}.pt"
    fit(recipe.name, model, steps, recipe.schedule, effort, _layer_groups(model), checkpoint)
    return network.export(model)


def _layer_groups(model: BoundaryNet) -> list[dict[str, Any]]:
    layers = [module for module in model.modules() if isinstance(module, nn.Conv2d)]
    return [
        *({"params": [layer.weight], "scale": layer.weight.std().item()} for layer in layers),
        {"params": [layer.bias for layer in layers], "scale": 0.3},
    ]
