"""Training losses. Every term ignores the targets that an example does not know."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from octdr.anatomy import ColumnKind, Lesion
from octdr.labelled import UNKNOWN
from octdr.segmentation.views import Estimate
from octdr.training.segmenter.examples import Example
from octdr.training.segmenter.network import BoundaryNet, Outputs

LESION_WEIGHT = 25.0
"""Lesions cover few pixels, so their mean loss would otherwise be lost beside the boundaries'."""
ESTIMATE_WEIGHTS = torch.tensor([4.0, 4.0, 1.0])


def tracer_loss(network: BoundaryNet, batch: Sequence[Example]) -> Tensor:
    outputs, kinds = _run(network, batch), _stack([example.kinds for example in batch])
    is_retina = (kinds == ColumnKind.RETINA).float()
    presence = functional.binary_cross_entropy_with_logits(
        outputs.column_values[:, 0], is_retina, weight=(kinds != UNKNOWN).float()
    )
    return (
        _depth_loss(network, outputs, batch)
        + presence
        + LESION_WEIGHT * _lesion_loss(outputs, batch)
    )


def locator_loss(network: BoundaryNet, batch: Sequence[Example]) -> Tensor:
    outputs, kinds = _run(network, batch), _stack([example.kinds for example in batch])
    values, targets = outputs.column_values, torch.tensor([e.estimates for e in batch]).float()
    kind = functional.cross_entropy(values[:, : len(ColumnKind)], kinds, ignore_index=UNKNOWN)
    fovea = _position_loss(values[:, Estimate.FOVEA], targets[:, 0])
    retina = (kinds == ColumnKind.RETINA)[:, None]
    means = (values[:, Estimate.LOG_AXIAL :] * retina).sum(2) / retina.sum(2).clamp(min=1)
    known = targets[:, 1:].isfinite() & (retina.sum(2) > 8)
    scales = ((means - targets[:, 1:].nan_to_num()).abs() * known * ESTIMATE_WEIGHTS).sum(1).mean()
    return _depth_loss(network, outputs, batch) + 2 * kind + 0.4 * fovea + scales


def _run(network: BoundaryNet, batch: Sequence[Example]) -> Outputs:
    images = _stack([example.image.T for example in batch])[:, None].float()
    outputs: Outputs = network(images.contiguous(memory_format=torch.channels_last))
    return outputs


def _depth_loss(network: BoundaryNet, outputs: Outputs, batch: Sequence[Example]) -> Tensor:
    rows = _stack([example.rows for example in batch]).float()
    return _position_loss(outputs.depth_logits, (rows + 0.5) / network.row_stride - 0.5)


def _position_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy against the two cells around each target, plus the error of the mean."""
    cells = logits.shape[-1]
    known = (targets >= 0) & (targets < cells - 1)
    targets = torch.where(known, targets, 0)
    log_mass, above = logits.contiguous().log_softmax(-1), targets.long()
    pair = log_mass.gather(-1, torch.stack([above, above + 1], -1))
    entropy = -torch.lerp(pair[..., 0], pair[..., 1], targets - above)
    mean = log_mass.exp() @ torch.arange(cells, dtype=torch.float32)
    error = functional.smooth_l1_loss(mean, targets, reduction="none", beta=0.3)
    return ((entropy + 0.4 * error) * known).sum() / known.sum().clamp(min=1)


def _lesion_loss(outputs: Outputs, batch: Sequence[Example]) -> Tensor:
    maps = {index: e.lesions.T for index, e in enumerate(batch) if e.lesions is not None}
    if not maps:
        return torch.zeros(())
    classes = torch.arange(1, len(Lesion) + 1)[:, None, None]
    present = (_stack(list(maps.values()))[:, None] == classes).float()
    rarity = torch.tensor([1.5, 8.0, 1.0, 1.5])[:, None, None]
    logits = outputs.lesion_logits[list(maps)]
    return functional.binary_cross_entropy_with_logits(logits, present, pos_weight=rarity)


def _stack(arrays: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))
