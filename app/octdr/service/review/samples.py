"""Simulated scans for trying the page. Run as a program, so that the server loads no numpy."""

import io
import sys
from typing import Any

import numpy as np
from pydicom import Dataset, uid

from octdr.labelled import LabelledScan
from octdr.simulation import Condition, Scanner, simulate
from octdr.simulation.volume import Oedema, Volume

UM_PER_MM = 1000
_VOLUME = Volume(oedema=Oedema(centre_um=(700, 300)))
_LINES = {
    "healthy": (2, Condition.HEALTHY, Scanner()),
    "oedema": (6, Condition.OEDEMA, Scanner()),
    "earlier": (6, Condition.HEALTHY, Scanner()),
    "left": (2, Condition.HEALTHY, Scanner()),
    "other": (7, Condition.NEOVASCULAR, Scanner()),
    "weak": (
        0,
        Condition.HEALTHY,
        Scanner(signal_loss=0.5, tissue_noise=0.14, background_noise=0.12),
    ),
}


def sample(name: str) -> bytes:
    """As DICOM with just the tags that octdr reads, so that every report can be tried."""
    if name == "volume":
        frames = [_VOLUME.scan(frame) for frame in range(_VOLUME.frames)]
    else:
        frames = [simulate(*_LINES[name])]
    scan = dataset(
        PatientID="SIMULATED",
        Modality="OPT",
        ImageLaterality="L" if name == "left" else _VOLUME.laterality,
        SOPClassUID=uid.OphthalmicTomographyImageStorage,
        StudyInstanceUID=uid.generate_uid(),
        SeriesInstanceUID=uid.generate_uid(),
        SharedFunctionalGroupsSequence=[_geometry(frames[0])],
        PerFrameFunctionalGroupsSequence=[_position(frame) for frame in range(len(frames))],
    )
    scan.set_pixel_data(np.stack([frame.pixels for frame in frames]), "MONOCHROME2", 8)
    buffer = io.BytesIO()
    scan.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def dataset(**attributes: Any) -> Dataset:
    made = Dataset()
    for keyword, value in attributes.items():
        setattr(made, keyword, value)
    return made


def _geometry(scan: LabelledScan) -> Dataset:
    spacing_mm = [round(um / UM_PER_MM, 6) for um in (scan.axial_um, scan.lateral_um)]
    return dataset(
        PixelMeasuresSequence=[dataset(PixelSpacing=spacing_mm)],
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
    )


def _position(frame: int) -> Dataset:
    height_mm = -frame * _VOLUME.frame_um / UM_PER_MM
    return dataset(PlanePositionSequence=[dataset(ImagePositionPatient=[0, 0, height_mm])])


if __name__ == "__main__":
    sys.stdout.buffer.write(sample(sys.argv[1]))
