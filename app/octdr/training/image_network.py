"""Trains the image network: an ensemble, and then one network that imitates its mean."""

import json
from collections.abc import Iterator
from itertools import pairwise, starmap

import cv2
import joblib
import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from octdr.arrays import Ints
from octdr.inference import open_session
from octdr.markers.appearance import HELD_OUT_KEY, STRIP_SHAPE, Output
from octdr.training.networks import Schedule, as_batch, conv_block, export, fit
from octdr.training.running import Runner
from octdr.training.strips import CLASSES, MEMBERS, Strips, augment

WIDTHS = (16, 24, 48, 64)
SCHEDULE = Schedule(steps=9000, peak_rate=0.004, weight_decay=0.05)
DISTILLATION = Schedule(steps=1800, peak_rate=0.001)
BATCH = 32
STEADINESS = 0.7
"""The weight of the disagreement between two copies of a scan."""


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


def train_image_network(strips: Strips, runner: Runner, effort: float = 1) -> tuple[bytes, bytes]:
    """The served network and the members, as ONNX. An interrupted run keeps finished members."""
    key = joblib.hash(strips)
    calls = [(key, fold, effort, strips) for fold in range(MEMBERS)]
    members = runner.map("Training members", _train_member, calls, ignore=["strips"])
    ensemble = onnx.load_from_string(export(_Ensemble(members), "strip", STRIP_SHAPE))
    onnx.helper.set_model_props(ensemble, {HELD_OUT_KEY: json.dumps(strips.held_out)})
    teacher: bytes = ensemble.SerializeToString()
    student = _distil(members[0], teacher, strips, effort)
    return export(_Ensemble([student]), "strip", STRIP_SHAPE), teacher


def _train_member(_key: str, fold: int, effort: float, strips: Strips) -> Member:
    torch.manual_seed(fold)
    member = Member()

    def loss(rows: Ints, batch: Tensor) -> Tensor:
        logits = member(batch)
        targets = (torch.tensor(each[rows]).float() for each in (strips.allowed, strips.signs))
        return _label_loss(logits, *targets) + STEADINESS * _disagreement(*logits.chunk(2))

    losses = starmap(loss, _batches(strips, fold))
    fit(f"member {fold}", member, lambda _: losses, SCHEDULE, effort)
    return member


def _distil(student: Member, teacher_onnx: bytes, strips: Strips, effort: float) -> Member:
    """Logits are matched, not probabilities, so that thresholds fitted on the members hold."""
    teacher = open_session(teacher_onnx)

    def loss(batch: Tensor) -> Tensor:
        logits = [teacher.run(None, {"strip": strip[0]})[0].mean(0) for strip in batch.numpy()]
        return functional.smooth_l1_loss(student(batch), torch.tensor(np.array(logits)))

    student.eval()  # Without dropout, and with the batch statistics that it will be served with.
    losses = (loss(batch) for _, batch in _batches(strips, fold=MEMBERS))
    fit("distilling", student, lambda _: losses, DISTILLATION, effort)
    return student


def _batches(strips: Strips, fold: int) -> Iterator[tuple[Ints, Tensor]]:
    """Rows outside the fold, and their augmented strips. Both halves show the same scans."""
    rng, weights = np.random.default_rng(fold), strips.weights * (strips.folds != fold)
    noise = cv2.GaussianBlur(rng.standard_normal((600, 600), np.float32), (5, 5), 0.55)
    noise, chances = noise / noise.std(), weights / weights.sum()
    while True:
        scans = np.tile(rng.choice(strips.scans, BATCH // 2, p=chances), 2)
        rows = rng.integers(*(np.searchsorted(strips.scans, scans + step) for step in (0, 1)))
        images = [augment(strips.images[r], strips.allowed[r, 0] > 0, noise, rng) for r in rows]
        yield rows, as_batch([image[None] for image in images])


def _disagreement(one: Tensor, other: Tensor) -> Tensor:
    """The symmetric Kullback-Leibler divergence, of the diagnosis and of each sign."""
    first, second = (
        torch.cat([each[:, : len(CLASSES)].softmax(1), each[:, len(CLASSES) :].sigmoid()], 1)
        for each in (one, other)
    )
    return ((first - second) * (one - other)).sum(1).mean()


def _label_loss(logits: Tensor, allowed: Tensor, signs: Tensor) -> Tensor:
    classes, sign_logits = logits[:, : len(CLASSES)], logits[:, len(CLASSES) :]
    diagnosis = -(classes.log_softmax(1) + allowed.log()).logsumexp(1).mean()
    return diagnosis + signs.shape[1] * functional.binary_cross_entropy_with_logits(
        sign_logits, signs.nan_to_num(), weight=signs.isfinite().float()
    )
