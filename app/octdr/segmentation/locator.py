"""The first look at an image: where the retina is, how large, and what else is there."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import softmax

from octdr.anatomy import THICKEST_INNER_UM, Boundary, ColumnKind
from octdr.arrays import Floats, Pixels
from octdr.inference import open_session
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.curves import smooth
from octdr.segmentation.window import (
    OVERVIEW_SHAPE,
    PIT_RADIUS_UM,
    REFERENCE_AXIAL_UM,
    REFERENCE_LATERAL_UM,
    LocatorOutput,
    Window,
    standardise,
)

AIM_ERROR_SHARE = 0.15
BEYOND_THE_EDGE = np.zeros(4)
"""As many columns as must be retina on each side of the fovea."""
SEARCH_UM = 250.0
"""How far the locator is expected to miss."""
THICKNESS_SCALE_UM = 12.0


@dataclass(frozen=True)
class Overview:
    """Positions are in image pixels. Pixel sizes are told from the anatomy."""

    columns: Floats
    kinds: Floats
    """(column kinds, columns): probabilities."""
    ilm: Floats
    bm: Floats
    fovea_column: float
    fovea_in_view: float
    """The probability that the fovea's column has retina on both sides of it."""
    fovea_offset_um: float
    """How far the scan passes from the pit."""
    estimated_axial_um: float
    estimated_lateral_um: float

    def share(self, kind: ColumnKind) -> float:
        """The part of the image's width that shows this."""
        return float(self.kinds[kind].mean())


class Locator:
    def __init__(self, onnx: bytes) -> None:
        self._network = Network(onnx)

    def __call__(self, pixels: Pixels) -> Overview:
        window = Window.whole(pixels.shape, OVERVIEW_SHAPE)
        view = window.sample(pixels)
        prediction = self._network(standardise(view, view))
        values, columns = prediction.column_values, window.paired_columns
        kinds = softmax(values[: len(ColumnKind)], axis=0)
        retina = kinds[ColumnKind.RETINA] + 1e-6
        means = np.exp(values @ retina / retina.sum())
        ilm, bm = window.to_image(prediction.rows)
        fovea = softmax(values[LocatorOutput.FOVEA] + _aim_prior(retina)) * retina
        return Overview(
            columns=columns,
            kinds=kinds,
            ilm=ilm,
            bm=bm,
            fovea_column=_peak(fovea, columns),
            fovea_in_view=float(softmax(values[LocatorOutput.FOVEA]) @ _flanked(retina)),
            fovea_offset_um=max(float(means[LocatorOutput.LOG_OFFSET]) - 1, 0) * PIT_RADIUS_UM,
            estimated_axial_um=float(means[LocatorOutput.LOG_AXIAL])
            * REFERENCE_AXIAL_UM
            / window.row_step,
            estimated_lateral_um=float(means[LocatorOutput.LOG_LATERAL])
            * REFERENCE_LATERAL_UM
            / window.column_step,
        )


def _flanked(retina: Floats) -> Floats:
    padded = np.concatenate([BEYOND_THE_EDGE, retina, BEYOND_THE_EDGE])
    return np.asarray(np.minimum(padded[: len(retina)], padded[-len(retina) :]))


def _aim_prior(retina: Floats) -> Floats:
    """Scans are aimed at the fovea: where disease hides it, the retina's middle is likeliest."""
    index = np.arange(len(retina))
    middle = index @ retina / retina.sum()
    return np.asarray(-0.5 * ((index - middle) / (AIM_ERROR_SHARE * retina.sum() + 1)) ** 2)


def _peak(mass: Floats, columns: Floats) -> float:
    """The mean position around the strongest mode."""
    near = np.abs(np.arange(len(mass)) - np.argmax(smooth(mass, 1.5))) <= 4
    return _mean(columns, mass * near + 1e-12)


def _mean(columns: Floats, weights: Floats) -> float:
    return float(columns @ weights / weights.sum())


def refine_fovea(boundaries: Boundaries, overview: Overview) -> float:
    """Move the locator's estimate toward where the inner layers are thinnest.

    They vanish at the pit even when the outer retina swells it into a dome, which total
    thickness would miss. Where they are flat, the estimate stays where it was.
    """
    if not boundaries.present.any():
        return np.nan
    columns, rows = boundaries.columns[boundaries.present], boundaries.rows[:, boundaries.present]
    inner_um = (rows[Boundary.INL_OPL] - rows[Boundary.ILM]) * overview.estimated_axial_um
    distance = (columns - overview.fovea_column) * overview.estimated_lateral_um / SEARCH_UM
    cost = np.minimum(inner_um, THICKEST_INNER_UM) / THICKNESS_SCALE_UM + distance**2 / 2
    return _mean(columns, np.exp(cost.min() - cost))


class Prediction(NamedTuple):
    """Each array has one entry for each two columns of the input."""

    rows: Floats
    spread: Floats
    """Mean deviation of each boundary's distribution, in input rows."""
    column_values: Floats
    lesions: Floats = np.zeros(0)
    """The tracer's: (lesions, columns, rows)"""
    overlay: Floats = np.zeros(0)
    """The tracer's: (columns, rows), the log-odds of an overlay. Empty in format 1."""


class Network:
    def __init__(self, onnx: bytes) -> None:
        self._session = open_session(onnx)
        self.finds_overlays = len(self._session.get_outputs()) == len(Prediction._fields)

    def __call__(self, view: Floats) -> Prediction:
        image = cv2.transpose(view.astype(np.float32, copy=False))
        return Prediction(*self._session.run(None, {"image": image}))
