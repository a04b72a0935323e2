"""The Spectralis' own exports: a HEYEX XML export, and the raw `.vol`.

eyepy reads both, but only whole and from paths, and it would add 57 MB to the install.
"""

import struct
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import PureWindowsPath
from typing import BinaryIO
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser, fromstring

import numpy as np

from octdr.arrays import Samples
from octdr.errors import NotAScanError, SeveralScansError, TooLargeError, UnreadableFileError
from octdr.reading import limits
from octdr.reading.dicom.facts import named_patient
from octdr.reading.images import ImageFile
from octdr.reading.packing import ZipMember
from octdr.reading.pictures.cleaning import MISSING
from octdr.reading.raster import UM_PER_MM, Raster, raster_of
from octdr.reading.recording import (
    IMAGES_LEFT_OUT,
    Frame,
    Recording,
    damaged,
    parsing,
    stated_eye,
    stated_spacing,
)
from octdr.signatures import IMAGE_FORMATS, Format, identify, readable_format

_VOL_HEADER = struct.Struct("<12x3I3d2I28x4sQ2I36x21s3xd")
_VOL_HEADER_BYTES = 2048
_VOL_CIRCLE = 2
_TICKS_A_DAY = 864e9


@dataclass(frozen=True)
class _Line:
    width: int
    spacing_um: tuple[float, float] | None
    ends_mm: tuple[float, ...]
    """(x, y) of the start, then of the end, on the localizer; NaN where it is not stated."""
    is_circle: bool


class _Export(Recording):
    _scale_source = "heyex"

    def __init__(
        self, format: Format, lines: list[_Line], eyes: Sequence[str], **patient: str
    ) -> None:
        super().__init__(format, len(lines))
        self._lines, self._eye, self._header = lines, stated_eye(eyes), named_patient(**patient)

    @abstractmethod
    def _samples(self, index: int) -> Samples: ...

    def decode(self, index: int) -> Frame:
        samples, line = self._samples(index), self._lines[index]
        # The scale does not hold for an image that was resized, or joined to its localizer.
        spacing_um = line.spacing_um if samples.shape[1] == line.width else None
        return Frame(samples, spacing_um, {"laterality": self._eye}, self._header, line.is_circle)

    def raster(self, lateral_um: float) -> Raster | None:
        if len({(line.width, line.spacing_um) for line in self._lines}) > 1:
            return None
        with parsing(self.format):
            ends = np.array([line.ends_mm for line in self._lines]) * UM_PER_MM
            return raster_of(ends[:, :2], ends[:, 2:] - ends[:, :2])


class VolFile(_Export):
    """A header, the localizer, then each B-scan's own header and its linear intensities."""

    def __init__(self, data: bytes) -> None:
        header = _VOL_HEADER.unpack_from(data)
        width, frames, height, lateral_mm, _, axial_mm, slo_width, slo_height = header[:8]
        eye, exam_ticks, pattern, line_header, patient_id, birth_days = header[8:]
        limits.check_frame(width, height)
        limits.check_frames(frames)
        first, size = _VOL_HEADER_BYTES + slo_width * slo_height, line_header + 4 * width * height
        starts = range(first, first + frames * size, size)
        if not starts or starts.stop > len(data) or not data.startswith(b"HSF-BS", starts[-1]):
            raise damaged("This .vol file is damaged or cut short")
        self._frames = [np.ndarray((height, width), "<f4", data, at + line_header) for at in starts]
        spacing, is_circle = stated_spacing((axial_mm, lateral_mm)), pattern == _VOL_CIRCLE
        ends = (struct.unpack_from("<16x4d", data, start) for start in starts)
        super().__init__(
            Format.VOL,
            [_Line(width, spacing, ends_mm, is_circle) for ends_mm in ends],
            [_vol_text(eye)],
            PatientID=_vol_text(patient_id),
            PatientBirthDate=_vol_date(date(1899, 12, 30), birth_days),
            StudyDate=_vol_date(date(1601, 1, 1), exam_ticks / _TICKS_A_DAY),
        )

    def _samples(self, index: int) -> Samples:
        """The fourth root, as HEYEX shows and exports it."""
        linear = self._frames[index]
        shown = np.sqrt(np.sqrt(np.where(linear < MISSING, linear, 0).clip(0, 1)))
        return np.asarray(np.rint(255 * shown), np.uint8)


def _vol_text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode("latin-1").strip()


def _vol_date(epoch: date, days: float) -> str:
    """Empty for one that an anonymiser has zeroed."""
    with suppress(OverflowError, ValueError):
        return f"{epoch + timedelta(days):%Y%m%d}" if days else ""
    return ""


class XmlExport(_Export):
    def __init__(self, xml: ZipMember, members: list[ZipMember]) -> None:
        root = _parse(xml.open())
        found = [
            (patient, study, series, images)
            for patient in root.iterfind("BODY/Patient")
            for study in patient.iterfind("Study")
            for series in study.iterfind("Series")
            if (images := series.findall("Image/ImageType[Type='OCT']/.."))
        ]
        if not found:
            raise NotAScanError("This HEYEX export has no OCT B-scan. Export the OCT series.")
        if len(found) > 1:
            raise SeveralScansError.of(len(found), "series")
        ((patient, study, series, images),) = found
        limits.check_frames(len(images))
        by_path = {member.path: member for member in members}
        paths = [xml.path.parent / _file_name(image) for image in images]
        self._images = [by_path[path] for path in paths if path in by_path]
        if len(self._images) < len(images):
            raise UnreadableFileError(
                f"This HEYEX export lists {len(images)} B-scans, and {len(self._images)} came. "
                "Send its whole folder."
            )
        # `ID` is HEYEX's own row number, so it is not passed off as the clinic's.
        clinics_id = _text(patient, "PatientID")
        super().__init__(
            Format.ZIP,
            [_xml_line(image) for image in images],
            [_text(part, "Laterality") for part in (series, *images)],
            PatientID=clinics_id or _text(patient, "ID"),
            IssuerOfPatientID="" if clinics_id else "HEYEX",
            PatientName=f"{_text(patient, 'LastName')}^{_text(patient, 'FirstNames')}".rstrip("^"),
            PatientBirthDate=_xml_date(patient, "Birthdate"),
            PatientSex=_text(patient, "Sex"),
            StudyDate=_xml_date(study, "StudyDate"),
        )
        unlisted = by_path.keys() - {xml.path.parent / _file_name(e) for e in root.iter("Image")}
        if any(readable_format(by_path[path].lead) in IMAGE_FORMATS for path in unlisted):
            self._notes = (IMAGES_LEFT_OUT,)

    def _samples(self, index: int) -> Samples:
        data = self._images[index].read()
        return ImageFile(data, identify(data)).decode(0).samples


def listed_images(xml: BinaryIO) -> list[str]:
    return [_file_name(image) for image in _parse(xml).iter("Image")]


def _parse(xml: BinaryIO) -> Element:
    text = xml.read(limits.MAX_XML_BYTES + 1)
    if len(text) > limits.MAX_XML_BYTES:
        raise TooLargeError("The export's XML file is too large. Export one macular scan.")
    return fromstring(text, XMLParser(target=_WithoutEntities()))


def _file_name(image: Element) -> str:
    return PureWindowsPath(_text(image, "ImageData/ExamURL")).name


class _WithoutEntities(TreeBuilder):
    """Entities, which can grow without end or name other files, are declared in a DOCTYPE."""

    def doctype(self, name: str, public_id: str | None, system_id: str | None) -> None:
        raise UnreadableFileError("This XML file has a DOCTYPE, which HEYEX does not write.")


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _xml_date(element: Element, name: str) -> str:
    with suppress(OverflowError, ValueError):
        parts = (int(_text(element, f"{name}/Date/{part}")) for part in ("Year", "Month", "Day"))
        return f"{date(*parts):%Y%m%d}"
    return ""


def _xml_line(image: Element) -> _Line:
    def number(path: str) -> float:
        return float(_text(image, f"OphthalmicAcquisitionContext/{path}") or "nan")

    return _Line(
        width=int(np.nan_to_num(number("Width"))),
        spacing_um=stated_spacing((number("ScaleY"), number("ScaleX"))),
        ends_mm=tuple(number(f"{end}/Coord/{axis}") for end in ("Start", "End") for axis in "XY"),
        is_circle=image.find("OphthalmicAcquisitionContext/Center") is not None,
    )
