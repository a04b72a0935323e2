"""The optimisation loop, which resumes from its checkpoint."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from octdr.training.segmenter.examples import Example
from octdr.training.segmenter.network import BoundaryNet

logger = logging.getLogger(__name__)

WARM_UP_STEPS = 60
CHECKPOINT_STEPS = 200
SETTLED_SHARE = 0.85
"""From here on batch statistics are frozen: batches sorted by height are no fair sample."""

Loss = Callable[[BoundaryNet, Sequence[Example]], Tensor]


def optimise(
    network: BoundaryNet,
    loss: Loss,
    batches: Iterator[list[Example]],
    steps: int,
    peak_rate: float,
    checkpoint: Path,
) -> None:
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, betas=(0.9, 0.98))
    done, running = 0, 0.0
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
        logger.info("%s: resuming after step %d of %d", checkpoint.stem, done, steps)
    for step in range(done + 1, steps + 1):
        network.train(step < SETTLED_SHARE * steps)
        for group in optimiser.param_groups:
            group["lr"] = peak_rate * min(step / WARM_UP_STEPS, 1 - (step - 1) / steps)
        value = loss(network, next(batches))
        optimiser.zero_grad()
        value.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
        running += (value.item() - running) / min(step - done, 100)
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save((step, network.state_dict(), optimiser.state_dict()), partial)
            partial.replace(checkpoint)
            logger.info("%s: step %d of %d, loss %.3f", checkpoint.stem, step, steps, running)
