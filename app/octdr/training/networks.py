"""What training any network takes: the loop, its checkpoints, and the export to ONNX."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

logger = logging.getLogger(__name__)

WARM_UP_STEPS = 60
CHECKPOINT_STEPS = 200


@dataclass(frozen=True)
class Schedule:
    """AdamW's learning rate warms up, holds, and falls to 0 over the last `decay_share`."""

    steps: int
    peak_rate: float
    decay_share: float = 1
    weight_decay: float = 0

    def steps_at(self, effort: float) -> int:
        return max(round(self.steps * effort), 1)


def fit(
    name: str,
    network: nn.Module,
    losses: Callable[[int], Iterator[Tensor]],
    schedule: Schedule,
    effort: float = 1,
    groups: list[dict[str, Any]] | None = None,
    checkpoint: Path | None = None,
) -> None:
    """`losses(done)` yields a loss for each step after the `done` that a checkpoint holds.

    Each of the parameter `groups` has a `scale`, which multiplies its learning rate.
    """
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(
        groups or [{"params": network.parameters(), "scale": 1}],
        betas=(0.9, 0.98),
        weight_decay=schedule.weight_decay,
        fused=True,
    )
    steps, done, running = schedule.steps_at(effort), 0, 0.0
    if checkpoint and checkpoint.exists():
        done, weights, moments = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
        logger.info("%s: resuming after step %d of %d", name, done, steps)
    for step, loss in zip(range(done + 1, steps + 1), losses(done), strict=False):
        share = min(step / WARM_UP_STEPS, 1, (1 - (step - 1) / steps) / schedule.decay_share)
        for group in optimiser.param_groups:
            group["lr"] = schedule.peak_rate * share * group["scale"]
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 5, error_if_nonfinite=True)
        optimiser.step()
        running += (loss.item() - running) / min(step - done, 100)
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            logger.info("%s: step %d of %d, loss %.3f", name, step, steps, running)
            if checkpoint:
                partial = checkpoint.with_suffix(".partial")
                torch.save((step, network.state_dict(), optimiser.state_dict()), partial)
                partial.replace(checkpoint)
    torch.set_flush_denormal(False)


def as_batch(images: Sequence[np.ndarray]) -> Tensor:
    """Images of (channels, height, width), laid out as `fit` lays out the weights."""
    batch = torch.from_numpy(np.stack(images)).float()
    return batch.contiguous(memory_format=torch.channels_last)


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.03), nn.ReLU(inplace=True))


def export(network: nn.Module, name: str, shape: tuple[int, ...], **options: Any) -> bytes:
    """As ONNX, with one input of this name and shape."""
    file = io.BytesIO()
    # The newer exporter embeds source paths in the file, and needs one more dependency.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(shape),),
            file,  # type: ignore[arg-type]
            input_names=[name],
            dynamo=False,
            **options,
        )
    return file.getvalue()
