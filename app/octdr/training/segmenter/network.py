"""The U-Net that both segmentation networks use, and its export to ONNX."""

import warnings
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from octdr.anatomy import Boundary, Lesion
from octdr.segmentation.views import OVERVIEW_SHAPE, Estimate

WIDTHS = (16, 24, 40, 64, 64)


class Outputs(NamedTuple):
    depth_logits: Tensor
    """(batch, boundaries, columns, rows): a softmax down each column places the boundary."""
    column_values: Tensor
    """(batch, values, columns)"""
    lesion_logits: Tensor
    """(batch, lesions, columns, rows)"""


def _convolve(
    inputs: int, outputs: int, kernel: tuple[int, int] = (3, 3), stride: tuple[int, int] = (1, 1)
) -> nn.Sequential:
    padding = ((kernel[0] - 1) // 2, (kernel[1] - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.02), nn.ReLU(inplace=True))


class BoundaryNet(nn.Module):
    """Takes (batch, 1, columns, rows): depth comes last, where a softmax is fastest."""

    def __init__(self, boundaries: int, column_values: int, lesions: int, row_stride: int) -> None:
        super().__init__()
        self.boundaries, self.row_stride = boundaries, row_stride
        self.stem = _convolve(1, WIDTHS[0], (4, 4 + row_stride % 2), (2, row_stride))
        pairs = list(pairwise(WIDTHS))
        self.down = nn.ModuleList(
            nn.Sequential(_convolve(fine, coarse, stride=(2, 2)), _convolve(coarse, coarse))
            for fine, coarse in pairs
        )
        self.bottom = _convolve(WIDTHS[-1], WIDTHS[-1], (5, 5))
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs)
        self.up = nn.ModuleList(_convolve(fine, fine) for fine, _ in pairs)
        self.depth_head = nn.Conv2d(WIDTHS[0], boundaries, 1)
        self.lesion_head = nn.Conv2d(WIDTHS[0], lesions, 1)
        nn.init.constant_(self.lesion_head.get_parameter("bias"), -4)  # Lesions are rare.
        self.context = nn.Sequential(
            _convolve(2 * WIDTHS[3], 64, (5, 1)), _convolve(64, 48, (7, 1))
        )
        self.column_head = nn.Sequential(
            _convolve(48 + WIDTHS[1], 48, (5, 1)),
            nn.Upsample(scale_factor=(2, 1), mode="bilinear"),
            nn.Conv2d(48, column_values, (3, 1), padding=(1, 0)),
        )

    def forward(self, image: Tensor) -> Outputs:
        levels = [self.stem(image)]
        for down in self.down:
            levels.append(down(levels[-1]))
        levels[-1] = levels[-1] + self.bottom(levels[-1])
        for index in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.narrow[index](levels[index + 1]), scale_factor=2)
            levels[index] = self.up[index](levels[index] + coarse)
        pooled = torch.cat([levels[3].amax(3, keepdim=True), levels[3].mean(3, keepdim=True)], 1)
        context = functional.interpolate(self.context(pooled), scale_factor=(4, 1), mode="bilinear")
        columns = self.column_head(torch.cat([context, levels[1].amax(3, keepdim=True)], 1))
        return Outputs(self.depth_head(levels[0]), columns[..., 0], self.lesion_head(levels[0]))


def new_locator() -> BoundaryNet:
    return BoundaryNet(boundaries=2, column_values=max(Estimate) + 1, lesions=1, row_stride=2)


def new_tracer() -> BoundaryNet:
    return BoundaryNet(len(Boundary), column_values=1, lesions=len(Lesion), row_stride=1)


class _Served(nn.Module):
    """Reduces each column's distribution to its mean and mean deviation, in input rows."""

    def __init__(self, network: BoundaryNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        outputs, stride = self.network(image[None, None]), self.network.row_stride
        mass = outputs.depth_logits[0].softmax(-1)
        depths = torch.arange(mass.shape[-1], dtype=torch.float32) * stride + (stride - 1) / 2
        rows = (mass * depths).sum(-1)
        spread = (mass * (depths - rows[..., None]).abs()).sum(-1)
        return rows, spread, outputs.column_values[0], outputs.lesion_logits[0].sigmoid()


def export(network: BoundaryNet, path: Path) -> None:
    with warnings.catch_warnings():
        # The newer exporter embeds source paths in the file, and needs one more dependency.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            _Served(network).eval(),
            (torch.zeros(OVERVIEW_SHAPE[::-1]),),
            path,
            input_names=["image"],
            output_names=["rows", "spread", "column_values", "lesions"],
            dynamic_axes={"image": {0: "columns", 1: "rows"}},
            dynamo=False,
        )
