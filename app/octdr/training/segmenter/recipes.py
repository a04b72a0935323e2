"""Trains both networks on from a bundle's, side by side. Each resumes from its checkpoint.

Every term of a loss ignores the targets that an example does not know.
"""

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
from torch.nn import functional

from octdr.anatomy import ColumnKind, Lesion
from octdr.labelled import UNKNOWN, UNSURE
from octdr.segmentation.window import LocatorOutput
from octdr.training.networks import Schedule, as_batch, fit
from octdr.training.segmenter import examples, unet
from octdr.training.segmenter.examples import Example
from octdr.training.segmenter.model_labels import RealScans
from octdr.training.segmenter.unet import STRIDE, BoundaryNet, Outputs, every_row

LESION_WEIGHT, OVERLAY_WEIGHT = 25.0, 20.0
"""Both cover few pixels, so their mean loss would otherwise be lost beside the boundaries'."""
LARGE_LESION_CELLS, MAX_LESION_WEIGHT = 300, 7
"""The cells of a smaller lesion weigh more, or small cysts would not be learned."""
DICE_CELLS = 8.0
"""Added to both sides of a Dice score: false cells begin to count at about this many."""
ESTIMATE_WEIGHTS = torch.tensor([4.0, 4.0, 1.0])


@dataclass(frozen=True)
class Recipe:
    name: str
    new_network: Callable[[], BoundaryNet]
    loss: Callable[[BoundaryNet, Sequence[Example]], Tensor]
    batches: Callable[[RealScans, Generator], Iterator[list[Example]]]
    schedule: Schedule
    """Its rate is a share of each layer's typical weight, since those differ a hundredfold."""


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
    unet.start_from(model, start)

    def steps(done: int) -> Iterator[Tensor]:
        stream = recipe.batches(scans, np.random.default_rng(done))
        return (recipe.loss(model, batch) for batch in stream)

    checkpoint = checkpoints / f"{recipe.name}.pt"
    fit(recipe.name, model, steps, recipe.schedule, effort, _layer_groups(model), checkpoint)
    return unet.export(model)


def _layer_groups(model: BoundaryNet) -> list[dict[str, Any]]:
    layers = [module for module in model.modules() if isinstance(module, nn.Conv2d)]
    return [
        *({"params": [layer.weight], "scale": layer.weight.std().item()} for layer in layers),
        {"params": [layer.bias for layer in layers], "scale": 0.3},
    ]


def tracer_loss(network: BoundaryNet, batch: Sequence[Example]) -> Tensor:
    outputs, kinds = _run(network, batch), _stack([example.kinds for example in batch])
    is_retina = (kinds == ColumnKind.RETINA).float()
    presence = functional.binary_cross_entropy_with_logits(
        outputs.column_values[:, 0], is_retina, weight=(kinds != UNKNOWN).float()
    )
    maps = _lesion_loss(outputs, batch) + _overlay_loss(outputs, batch)
    return _depth_loss(outputs, batch, error_weight=1.8) + 0.5 * presence + maps


def locator_loss(network: BoundaryNet, batch: Sequence[Example]) -> Tensor:
    outputs, kinds = _run(network, batch), _stack([example.kinds for example in batch])
    values, targets = outputs.column_values, torch.tensor([e.estimates for e in batch]).float()
    kind = functional.cross_entropy(values[:, : len(ColumnKind)], kinds, ignore_index=UNKNOWN)
    slack = torch.tensor([example.fovea_slack for example in batch]).float()
    fovea = _fovea_loss(values[:, LocatorOutput.FOVEA], targets[:, 0], slack)
    retina = (kinds == ColumnKind.RETINA)[:, None]
    means = (values[:, LocatorOutput.LOG_AXIAL :] * retina).sum(2) / retina.sum(2).clamp(min=1)
    known = targets[:, 1:].isfinite() & (retina.sum(2) > 8)
    scales = ((means - targets[:, 1:].nan_to_num()).abs() * known * ESTIMATE_WEIGHTS).sum(1).mean()
    return _depth_loss(outputs, batch, error_weight=0.4) + 2 * kind + 0.4 * fovea + scales


def _run(network: BoundaryNet, batch: Sequence[Example]) -> Outputs:
    outputs: Outputs = network(as_batch([example.image.T[None] for example in batch]))
    return outputs


def _depth_loss(outputs: Outputs, batch: Sequence[Example], error_weight: float) -> Tensor:
    rows = _stack([example.rows for example in batch]).float()
    return _position_loss(outputs.depth_logits, (rows + 0.5) / STRIDE - 0.5, error_weight)


def _position_loss(logits: Tensor, targets: Tensor, error_weight: float) -> Tensor:
    """Cross-entropy against the two cells around each target, plus the error of the mean."""
    cells = logits.shape[-1]
    known = (targets >= 0) & (targets < cells - 1)
    targets = torch.where(known, targets, 0)
    log_mass, above = logits.contiguous().log_softmax(-1), targets.long()
    pair = log_mass.gather(-1, torch.stack([above, above + 1], -1))
    entropy = -torch.lerp(pair[..., 0], pair[..., 1], targets - above)
    mean = log_mass.exp() @ torch.arange(cells, dtype=torch.float32)
    error = functional.smooth_l1_loss(mean, targets, reduction="none", beta=0.15)
    return ((entropy + error_weight * error) * known).sum() / known.sum().clamp(min=1)


def _fovea_loss(logits: Tensor, targets: Tensor, slack: Tensor) -> Tensor:
    """A fovea that is only roughly known asks for no more than mass within its slack."""
    rough = (slack > 0) & targets.isfinite()
    near = (torch.arange(logits.shape[1]) - targets[rough, None]).abs() <= slack[rough, None] + 1
    missed = -((logits[rough].softmax(1) * near).sum(1) + 1e-4).log().sum() / len(targets)
    return _position_loss(logits, torch.where(slack > 0, torch.nan, targets), 0.4) + 2 * missed


def _lesion_loss(outputs: Outputs, batch: Sequence[Example]) -> Tensor:
    """Cross-entropy, and each example's Dice loss, in which a small lesion counts as a large."""
    shape = batch[0].image[:, ::2].shape
    unknown = np.full(shape, UNSURE, np.uint8)
    maps = np.stack([unknown if e.lesions is None else e.lesions for e in batch])[:, None]
    classes = np.array([*range(1, len(Lesion) + 1), UNSURE], np.uint8)[:, None, None]
    hits = (maps == classes).view(np.uint8)
    shares = torch.from_numpy(hits[:, :, ::2] + hits[:, :, 1::2]).transpose(2, 3).contiguous() / 2
    present, sure = shares[:, :-1], 1 - shares[:, -1:]
    target = present / sure.clamp(min=0.5)
    logits = outputs.lesion_logits
    weight = (LARGE_LESION_CELLS / present.sum((2, 3), keepdim=True)).clamp(1, MAX_LESION_WEIGHT)
    entropy = _entropy(logits, target, sure + (weight - 1) * present)
    found = logits.sigmoid() * sure
    overlap, total = (found * target).sum((2, 3)), (found + present).sum((2, 3))
    dice = (2 * overlap + DICE_CELLS) / (total + DICE_CELLS)
    return LESION_WEIGHT * entropy + 0.8 * (1 - dice).mean()


def _overlay_loss(outputs: Outputs, batch: Sequence[Example]) -> Tensor:
    overlaid = _stack([e.overlaid.T for e in batch if e.overlaid is not None]).float()
    covered = overlaid.nan_to_num()
    weights = ~overlaid.isnan() + 2 * covered
    return OVERLAY_WEIGHT * _entropy(every_row(outputs.overlay_logits), covered, weights)


def _entropy(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Binary cross-entropy. The library's takes twice as long."""
    return ((functional.softplus(logits) - logits * targets) * weights).mean()


def _stack(arrays: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))


LOCATOR = Recipe(
    "locator",
    unet.new_locator,
    locator_loss,
    examples.locator_batches,
    Schedule(3600, 0.003, 0.7),
)
TRACER = Recipe(
    "tracer",
    unet.new_tracer,
    tracer_loss,
    examples.tracer_batches,
    Schedule(15500, 0.008, 0.75),
)
