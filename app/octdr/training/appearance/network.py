"""The image network's members: their shape, their training and their export as one file."""

import io
import json
import warnings
from itertools import pairwise

import cv2
import joblib
import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from octdr.markers.appearance import HELD_OUT_KEY, STRIP_SHAPE, Output
from octdr.training.appearance.strips import CLASSES, MEMBERS, Strips, augment
from octdr.training.running import Runner

WIDTHS = (16, 24, 48, 64)
STEPS = 3000
BATCH = 32
PEAK_RATE = 0.004
WARM_UP_STEPS = 60


class Member(nn.Module):
    """Seven convolutions, pooled by their mean for diffuse signs and their peak for local ones."""

    def __init__(self) -> None:
        super().__init__()
        layers = _convolve(1, WIDTHS[0], kernel=4, stride=2)
        for fine, coarse in pairwise(WIDTHS):
            layers += _convolve(fine, coarse, kernel=3, stride=2)
            layers += _convolve(coarse, coarse, kernel=3, stride=1)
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
    key, steps = joblib.hash(strips), max(round(STEPS * effort), 1)
    calls = [(key, fold, steps, strips) for fold in range(MEMBERS)]
    ensemble = _Ensemble(runner.map("Training members", _train_member, calls, ignore=["strips"]))
    with warnings.catch_warnings(action="ignore"):
        # The newer exporter embeds source paths in the file, and needs one more dependency.
        torch.onnx.export(
            ensemble.eval(),
            (torch.zeros(STRIP_SHAPE),),
            exported := io.BytesIO(),  # type: ignore[arg-type]
            input_names=["strip"],
            dynamo=False,
        )
    model = onnx.load_from_string(exported.getvalue())
    onnx.helper.set_model_props(model, {HELD_OUT_KEY: json.dumps(strips.held_out)})
    return bytes(model.SerializeToString())


def _train_member(_key: str, fold: int, steps: int, strips: Strips) -> Member:
    cv2.setNumThreads(1)
    torch.manual_seed(fold)
    torch.set_flush_denormal(True)
    rng, member = np.random.default_rng(fold), Member()
    member.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(member.parameters(), weight_decay=0.05, fused=True)
    noise = cv2.GaussianBlur(rng.standard_normal((600, 600), np.float32), (5, 5), 0.55)
    noise, weights = noise / noise.std(), strips.weights * (strips.folds != fold)
    for step, rows in enumerate(
        rng.choice(len(weights), (steps, BATCH), p=weights / weights.sum())
    ):
        optimiser.param_groups[0]["lr"] = PEAK_RATE * min(
            (step + 1) / WARM_UP_STEPS, 1 - step / steps
        )
        images = [augment(strips.images[r], strips.allowed[r, 0] > 0, noise, rng) for r in rows]
        batch = torch.from_numpy(np.stack(images))[:, None]
        logits = member(batch.contiguous(memory_format=torch.channels_last))
        optimiser.zero_grad()
        targets = (torch.from_numpy(each[rows]).float() for each in (strips.allowed, strips.signs))
        _loss(logits, *targets).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    torch.set_flush_denormal(False)
    return member


def _loss(logits: Tensor, allowed: Tensor, signs: Tensor) -> Tensor:
    classes, sign_logits = logits[:, : len(CLASSES)], logits[:, len(CLASSES) :]
    diagnosis = -(classes.log_softmax(1) + allowed.log()).logsumexp(1).mean()
    return diagnosis + signs.shape[1] * functional.binary_cross_entropy_with_logits(
        sign_logits, signs.nan_to_num(), weight=signs.isfinite().float()
    )


def _convolve(inputs: int, outputs: int, kernel: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(outputs, momentum=0.03), nn.ReLU(inplace=True)]
