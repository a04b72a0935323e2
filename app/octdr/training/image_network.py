"""The image network's members: their shape, their training and their export as one file."""

import json
from collections.abc import Iterator
from itertools import pairwise

import cv2
import joblib
import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from octdr.markers.appearance import HELD_OUT_KEY, STRIP_SHAPE, Output
from octdr.training.networks import Schedule, as_batch, conv_block, export, fit
from octdr.training.running import Runner
from octdr.training.strips import CLASSES, MEMBERS, Strips, augment

WIDTHS = (16, 24, 48, 64)
SCHEDULE = Schedule(steps=4500, peak_rate=0.004, weight_decay=0.05)
BATCH = 32


class Member(nn.Module):
    """Seven convolutions, pooled by their mean for diffuse signs and their peak for local ones."""

    def __init__(self) -> None:
        super().__init__()
        layers = [conv_block(1, WIDTHS[0], kernel=4, stride=2)]
        for fine, coarse in pairwise(WIDTHS):
            layers += [conv_block(fine, coarse, stride=2), conv_block(coarse, coarse)]
        self.body = nn.Sequential(*layers)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * WIDTHS[-1], len(Output)))

    def forward(self, strips: Tensor) -> Tensor:
        maps = self.body(strips)
        logits: Tensor = self.head(torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1))
        return logits


class _Ensemble(nn.ModuleList):
    def forward(self, strip: Tensor) -> Tensor:
        return torch.cat([member(strip[None, None]) for member in self])


def train_ensemble(strips: Strips, runner: Runner, effort: float = 1) -> bytes:
    """As ONNX. Each finished member is cached, so an interrupted run resumes."""
    key = joblib.hash(strips)
    calls = [(key, fold, effort, strips) for fold in range(MEMBERS)]
    ensemble = _Ensemble(runner.map("Training members", _train_member, calls, ignore=["strips"]))
    model = onnx.load_from_string(export(ensemble, "strip", STRIP_SHAPE))
    onnx.helper.set_model_props(model, {HELD_OUT_KEY: json.dumps(strips.held_out)})
    return bytes(model.SerializeToString())


def _train_member(_key: str, fold: int, effort: float, strips: Strips) -> Member:
    torch.manual_seed(fold)
    rng, member = np.random.default_rng(fold), Member()
    noise = cv2.GaussianBlur(rng.standard_normal((600, 600), np.float32), (5, 5), 0.55)
    noise, weights = noise / noise.std(), strips.weights * (strips.folds != fold)

    def losses(_done: int) -> Iterator[Tensor]:
        while True:
            rows = rng.choice(len(weights), BATCH, p=weights / weights.sum())
            images = [augment(strips.images[r], strips.allowed[r, 0] > 0, noise, rng) for r in rows]
            targets = (torch.tensor(each[rows]).float() for each in (strips.allowed, strips.signs))
            yield _loss(member(as_batch([image[None] for image in images])), *targets)

    fit(f"member {fold}", member, losses, SCHEDULE, effort)
    return member


def _loss(logits: Tensor, allowed: Tensor, signs: Tensor) -> Tensor:
    classes, sign_logits = logits[:, : len(CLASSES)], logits[:, len(CLASSES) :]
    diagnosis = -(classes.log_softmax(1) + allowed.log()).logsumexp(1).mean()
    return diagnosis + signs.shape[1] * functional.binary_cross_entropy_with_logits(
        sign_logits, signs.nan_to_num(), weight=signs.isfinite().float()
    )
