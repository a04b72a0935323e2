"""A DICOM file whose pixels stay where they are until a frame is wanted."""

import io
from collections.abc import Sequence

import pydicom
from pydicom import Dataset, filereader, uid
from pydicom.tag import Tag

from octdr.errors import NotAScanError, UnreadableFileError
from octdr.reading import limits
from octdr.reading.dicom import facts, geometry
from octdr.reading.dicom.kinds import check_sop_class
from octdr.reading.dicom.pixels import check_syntax, decode_frame
from octdr.reading.dicom.storage import split_frames
from octdr.reading.frames import Frame
from octdr.reading.raster import Raster

META_GROUP = 2

# Real files break the rules for values all the time, and each complaint logs the value.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE


class DicomFile:
    def __init__(self, data: bytes) -> None:
        stream = io.BytesIO(data)
        meta = _read_meta(stream)
        check_sop_class(_sop_class(meta, "MediaStorageSOPClassUID"))
        stated_syntax = facts.clean_uid(meta, "TransferSyntaxUID")
        if stated_syntax:
            check_syntax(stated_syntax)

        header = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
        check_sop_class(_sop_class(header, "SOPClassUID"))
        self._header = Dataset(header)  # A FileDataset would keep the whole file alive.
        self._header.file_meta = header.file_meta
        self._syntax = stated_syntax or _native_syntax(header)
        element = memoryview(data)[stream.tell() :]
        _check_pixels(header, element)
        self.frames = int(header.get("NumberOfFrames") or 1)
        limits.check_frames(self.frames)
        self._stored = split_frames(element, header, self._syntax, self.frames)

    def frame(self, index: int) -> Frame:
        info = facts.describe(self._header, index, self.frames)
        return Frame(
            decode_frame(self._stored[index], self._header, self._syntax), info, self._header
        )

    def order(self) -> Sequence[int]:
        return geometry.stack_order(self._header, self.frames)

    def raster(self, lateral_um: float) -> Raster | None:
        return geometry.find_raster(self._header, self.frames, lateral_um)


def _read_meta(stream: io.BytesIO) -> Dataset:
    """Read first, so that a large or deflated object is refused before it is parsed."""
    filereader.read_preamble(stream, force=True)
    meta = filereader.read_dataset(
        stream, False, True, stop_when=lambda tag, vr, length: tag.group != META_GROUP
    )
    stream.seek(0)
    return meta


def _sop_class(dataset: Dataset, keyword: str) -> uid.UID | None:
    """None if nothing follows it: a UID that was cut short can name another class."""
    is_followed = max(dataset.keys(), default=0) > Tag(keyword)
    return facts.clean_uid(dataset, keyword) if is_followed else None


def _native_syntax(header: Dataset) -> uid.UID:
    """For a file that names none. The two little-endian syntaxes store pixels alike."""
    _, little_endian = header.original_encoding
    return uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian


def _check_pixels(header: Dataset, element: memoryview) -> None:
    if not element:
        # An image class cut short lacks its pixels too, and must not be skipped in silence.
        if "Rows" in header or not _is_of_a_private_class(header):
            raise UnreadableFileError(
                "This DICOM file ends before its pixels. Export it or copy it again."
            )
        raise NotAScanError("This DICOM object holds no image. Send the B-scan of the same visit.")
    limits.check_frame(int(header.Columns), int(header.Rows))


def _is_of_a_private_class(header: Dataset) -> bool:
    sop_class = _sop_class(header, "SOPClassUID")
    return sop_class is not None and sop_class.is_private
