"""The U-Net that both segmentation networks use, read from and written to ONNX."""

from itertools import pairwise
from typing import NamedTuple

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from octdr.anatomy import Boundary, Lesion
from octdr.segmentation.window import OVERVIEW_SHAPE, LocatorOutput
from octdr.training import networks

WIDTHS = (16, 24, 40, 64, 64)
LEVELS = (3, 2, 1, 0)
STRIDE = 2
"""The networks answer once for each two columns and each two rows."""
RARE = -5.0
"""The first logit of a lesion or an overlay."""


Kernel = tuple[int, int]
"""Columns and rows."""


class Outputs(NamedTuple):
    """Maps are (batch, channels, columns, rows), at `STRIDE`."""

    depth_logits: Tensor
    """A softmax down each column places the boundary."""
    column_values: Tensor
    """(batch, values, columns)"""
    lesion_logits: Tensor
    overlay_logits: Tensor
    """A channel for each input row of the cell: whether an overlay covers it."""


def _convolve(inputs: int, outputs: int, kernel: Kernel = (3, 3), stride: int = 1) -> nn.Sequential:
    padding = ((kernel[0] - 1) // 2, (kernel[1] - 1) // 2)
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding), nn.ReLU(inplace=True))


def _detail(outputs: int) -> nn.Sequential:
    filters, mixture = nn.Conv2d(1, 16, (4, 8), STRIDE, (1, 3)), nn.Conv2d(16, outputs, 1)
    with torch.no_grad():
        filters.weight.normal_(0, 0.3).sub_(filters.weight.mean((2, 3), keepdim=True))
        mixture.weight.normal_(0, 0.25)
    return nn.Sequential(filters, nn.ReLU(inplace=True), mixture)


class BoundaryNet(nn.Module):
    """Takes (batch, 1, columns, rows): depth comes last, where a softmax is fastest."""

    def __init__(
        self, maps: list[int], column_values: int, features: int, kernels: list[Kernel]
    ) -> None:
        """`maps` counts the channels of each map in `Outputs`, which are read off `features`.

        `kernels` are the stem's, the bottom's and then each of the decoder's.
        """
        super().__init__()
        stem, bottom, *merges = kernels
        self.split, pairs = maps, list(pairwise(WIDTHS))
        # Declared in the order that they run, which `start_from` relies on.
        self.stem = _convolve(1, WIDTHS[0], stem, STRIDE)
        self.down = nn.ModuleList(
            nn.Sequential(_convolve(fine, coarse, stride=2), _convolve(coarse, coarse))
            for fine, coarse in pairs
        )
        self.bottom = _convolve(WIDTHS[-1], WIDTHS[-1], bottom)
        outputs = (features, *WIDTHS[1:])
        self.up = nn.ModuleList(
            nn.ModuleList([nn.Conv2d(coarse, fine, 1), _convolve(fine, outputs[level], kernel)])
            for level, kernel, (fine, coarse) in zip(LEVELS, merges, pairs[::-1], strict=True)
        )
        self.context = nn.Sequential(
            _convolve(2 * WIDTHS[3], 64, (5, 1)), _convolve(64, 48, (7, 1))
        )
        self.column_head = nn.Sequential(
            _convolve(48 + WIDTHS[1], 48, (5, 1)),
            nn.Upsample(scale_factor=(2, 1), mode="bilinear"),
            nn.Conv2d(48, column_values, (3, 1), padding=(1, 0)),
        )
        self.head = nn.Conv2d(features, sum(maps), 1)
        # The trunk has no room to carry each pixel's own grey to the overlay's maps.
        self.detail = _detail(maps[2]) if maps[2] else None
        nn.init.constant_(self.head.get_parameter("bias")[maps[0] :], RARE)

    def forward(self, image: Tensor) -> Outputs:
        levels = [self.stem(image)]
        for down in self.down:
            levels.append(down(levels[-1]))
        levels[-1] = levels[-1] + self.bottom(levels[-1])
        for index, pair in zip(LEVELS, self.up, strict=True):
            narrow, merge = pair.children()
            coarse = functional.interpolate(narrow(levels[index + 1]), scale_factor=2)
            if index == LEVELS[0]:  # Only this level can have an odd number of rows.
                coarse = coarse[..., : levels[index].shape[3]]
            levels[index] = merge(levels[index] + coarse)
        pooled = torch.cat([levels[3].amax(3, keepdim=True), levels[3].mean(3, keepdim=True)], 1)
        context = functional.interpolate(self.context(pooled), scale_factor=(4, 1), mode="bilinear")
        columns = self.column_head(torch.cat([context, levels[1].amax(3, keepdim=True)], 1))
        depths, lesions, overlay = self.head(levels[0]).contiguous().split(self.split, 1)
        if self.detail:
            overlay = overlay + self.detail(image)
        return Outputs(depths, columns[..., 0], lesions, overlay)


def new_locator() -> BoundaryNet:
    kernels = [(4, 4), (5, 5), (3, 3), (3, 3), (3, 3), (1, 3)]
    return BoundaryNet([2, 0, 0], max(LocatorOutput) + 1, 16, kernels)


def new_tracer() -> BoundaryNet:
    """It runs on every frame of a volume, so most of its decoder looks one way at a time."""
    kernels = [(4, 6), (5, 1), (3, 3), (3, 1), (1, 3), (1, 3)]
    return BoundaryNet([len(Boundary), len(Lesion), STRIDE], 1, 24, kernels)


@torch.no_grad()
def start_from(network: BoundaryNet, exported: bytes) -> None:
    """Take an exported network's weights, as far as they fit. Its batch norms are folded in."""
    graph = onnx.load_from_string(exported).graph
    arrays = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    nodes = [node for node in graph.node if node.op_type == "Conv"]
    layers = [module for module in network.modules() if isinstance(module, nn.Conv2d)]
    stored = [[arrays[name] for name in node.input[1:]] for node in nodes]
    if "lesion_head" in nodes[-1].name:  # Format 1 has two heads, and nothing for overlays.
        stored[-2:] = [[torch.cat(parts) for parts in zip(*stored[-2:], strict=True)]]
    for layer, (weight, bias) in zip(layers, stored, strict=False):
        for axis, taps in enumerate(layer.kernel_size, 2):
            weight = weight.sum(axis, keepdim=True) if taps == 1 else weight
        outputs, inputs, _, rows = weight[: layer.out_channels].shape
        layer.weight[:outputs] = 0
        layer.weight[:outputs, :inputs, :, :rows] = weight[:outputs]
        layer.get_parameter("bias")[:outputs] = bias[:outputs]


class _Served(nn.Module):
    """Gives the fields of `segmentation.locator.Prediction`."""

    def __init__(self, network: BoundaryNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(image[None, None])
        mass = outputs.depth_logits.softmax(-1)
        depths = torch.arange(mass.shape[-1], dtype=torch.float32) * STRIDE + (STRIDE - 1) / 2
        rows = (mass * depths).sum(-1)  # ONNX Runtime takes ten times as long over `@` here.
        spread = (mass * (depths - rows[..., None]).abs()).sum(-1)
        answers = rows[0], spread[0], outputs.column_values[0]
        if not self.network.detail:
            return answers
        lesions = functional.interpolate(outputs.lesion_logits[0].sigmoid(), scale_factor=STRIDE)
        return *answers, lesions, every_row(outputs.overlay_logits)[0]


def every_row(maps: Tensor) -> Tensor:
    """Interleave a channel for each row of a cell: (batch, columns, input rows)."""
    return maps.permute(0, 2, 3, 1).flatten(2)


def export(network: BoundaryNet) -> bytes:
    names = ["rows", "spread", "column_values", "lesions", "overlay"]
    return networks.export(
        _Served(network),
        "image",
        OVERVIEW_SHAPE[::-1],
        output_names=names if network.detail else names[:3],
        dynamic_axes={"image": {0: "columns", 1: "rows"}},
    )
