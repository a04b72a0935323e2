"""The first look at an image: where the retina is, how large, and what else is there."""

from dataclasses import dataclass

import numpy as np

from octdr.anatomy import THICKEST_INNER_UM, Boundary, ColumnKind
from octdr.arrays import Floats, Pixels
from octdr.segmentation import views
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.curves import smooth
from octdr.segmentation.runtime import Network
from octdr.segmentation.views import Estimate
from octdr.segmentation.window import Window

AIM_ERROR_SHARE = 0.15
BEYOND_THE_EDGE = np.zeros(4)
"""As many columns as must be retina on each side of the fovea."""
SEARCH_UM = 250.0
"""How far the locator is expected to miss."""
THICKNESS_SCALE_UM = 12.0


@dataclass(frozen=True)
class Overview:
    """Positions are in image pixels. Pixel sizes are estimates from the anatomy."""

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
    axial_um: float
    lateral_um: float

    def share(self, kind: ColumnKind) -> float:
        """The part of the image's width that shows this."""
        return float(self.kinds[kind].mean())


class Locator:
    def __init__(self, onnx: bytes) -> None:
        self._network = Network(onnx)

    def __call__(self, pixels: Pixels) -> Overview:
        window = Window.whole(pixels.shape, views.OVERVIEW_SHAPE)
        view = window.sample(pixels)
        prediction = self._network(views.standardise(view, view))
        values, columns = prediction.column_values, window.paired_columns
        kinds = _softmax(values[: len(ColumnKind)])
        retina = kinds[ColumnKind.RETINA] + 1e-6
        means = np.exp(values @ retina / retina.sum())
        ilm, bm = window.to_image(prediction.rows)
        fovea = _softmax(values[Estimate.FOVEA] + _aim_prior(retina)) * retina
        return Overview(
            columns=columns,
            kinds=kinds,
            ilm=ilm,
            bm=bm,
            fovea_column=_peak(fovea, columns),
            fovea_in_view=float(_softmax(values[Estimate.FOVEA]) @ _flanked(retina)),
            fovea_offset_um=max(float(means[Estimate.LOG_OFFSET]) - 1, 0) * views.PIT_RADIUS_UM,
            axial_um=float(means[Estimate.LOG_AXIAL]) * views.REFERENCE_AXIAL_UM / window.row_step,
            lateral_um=float(means[Estimate.LOG_LATERAL])
            * views.REFERENCE_LATERAL_UM
            / window.column_step,
        )


def _softmax(logits: Floats) -> Floats:
    mass = np.exp(logits - logits.max(axis=0))
    return np.asarray(mass / mass.sum(axis=0))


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
    return float(np.average(columns, weights=mass * near + 1e-12))


def refine_fovea(boundaries: Boundaries, overview: Overview) -> float:
    """Move the locator's estimate toward where the inner layers are thinnest.

    They vanish at the pit even when the outer retina swells it into a dome, which total
    thickness would miss. Where they are flat, the estimate stays where it was.
    """
    if not boundaries.present.any():
        return np.nan
    columns, rows = boundaries.columns[boundaries.present], boundaries.rows[:, boundaries.present]
    inner_um = (rows[Boundary.INL_OPL] - rows[Boundary.ILM]) * overview.axial_um
    distance = (columns - overview.fovea_column) * overview.lateral_um / SEARCH_UM
    cost = np.minimum(inner_um, THICKEST_INNER_UM) / THICKNESS_SCALE_UM + distance**2 / 2
    return float(np.average(columns, weights=np.exp(cost.min() - cost)))
