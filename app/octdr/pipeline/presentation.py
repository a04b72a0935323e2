"""Turns the pipeline's arrays into the parts of a result, in the uploaded image's pixels."""

from base64 import b64encode

import cv2
import numpy as np

from octdr.anatomy import Boundary, Layer
from octdr.arrays import Floats
from octdr.classification import Verdict
from octdr.markers import Marker, Markers
from octdr.result import Curve, LayerResult, MarkerProbabilities, ScanInfo
from octdr.scan import Scan
from octdr.segmentation.boundaries import Boundaries
from octdr.segmentation.coverage import passes_through_fovea
from octdr.segmentation.network import Segmentation


def with_fovea(scan: Scan, segmentation: Segmentation) -> ScanInfo:
    if np.isnan(segmentation.fovea_column):
        return scan.info
    column = round(segmentation.fovea_column) + scan.origin[0]
    through = passes_through_fovea(segmentation)
    return scan.info.model_copy(update={"fovea_column": column, "through_fovea": through})


def layers(markers: Markers | None, verdict: Verdict | None, info: ScanInfo) -> list[LayerResult]:
    if markers is None or verdict is None:
        return [LayerResult(name=layer.name) for layer in Layer]
    return [
        LayerResult(
            name=layer.name,
            dr_probability=probability,
            thickness_px=round(rows, 2),
            thickness_um=round(rows * info.axial_um, 1) if info.axial_um else None,
            marker_probabilities=MarkerProbabilities(**dict(zip(Marker, by_marker, strict=True))),
        )
        for layer, probability, rows, by_marker in zip(
            Layer,
            verdict.layer_probabilities.round(4).tolist(),
            markers.thickness_px.tolist(),
            verdict.marker_probabilities.round(4).tolist(),
            strict=True,
        )
    ]


def descriptors(markers: Markers) -> dict[str, dict[str, list[float]]]:
    return {
        layer.name: {marker.value: markers.of(marker)[layer].tolist() for marker in Marker}
        for layer in Layer
    }


def image(scan: Scan) -> str:
    """For viewers that cannot decode DICOM or TIFF."""
    _, png = cv2.imencode(".png", scan.pixels)
    return b64encode(png.tobytes()).decode()


def boundary_rows(boundaries: Boundaries, scan: Scan) -> dict[str, Curve]:
    return _curves(_at_image_columns(boundaries, scan).rows + scan.origin[1])


def boundary_confidence(boundaries: Boundaries, scan: Scan) -> dict[str, Curve]:
    return _curves(_at_image_columns(boundaries, scan).confidence)


def _at_image_columns(boundaries: Boundaries, scan: Scan) -> Boundaries:
    return boundaries.at(np.arange(scan.info.width, dtype=float) - scan.origin[0])


def _curves(values: Floats) -> dict[str, Curve]:
    return dict(zip(Boundary.__members__, with_nulls(values, 2), strict=True))


def with_nulls(rows: Floats, decimals: int) -> list[Curve]:
    cells = rows.astype(float).round(decimals).astype(object)
    cells[np.isnan(rows)] = None
    return list(cells.tolist())
