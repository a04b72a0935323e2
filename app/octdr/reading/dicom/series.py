"""The frames of one DICOM file, or of the files of one series, as one volume."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import BinaryIO

from pydicom import Dataset, uid

from octdr.errors import NotAScanError, SeveralScansError, UnreadableFileError, VendorFileError
from octdr.reading import limits
from octdr.reading.dicom.facts import clean_uid, find_raster, header_text
from octdr.reading.dicom.instance import Instance
from octdr.reading.dicom.pixels import decode_frame
from octdr.reading.packing import Opener
from octdr.reading.raster import Raster
from octdr.reading.recording import Frame, Recording, parsing, stated_eye
from octdr.result import QualityIssue
from octdr.signatures import Format

_UIDS = {
    "study_uid": "StudyInstanceUID",
    "series_uid": "SeriesInstanceUID",
    "instance_uid": "SOPInstanceUID",
}
VENDOR_FILES_LEFT_OUT = QualityIssue(
    code="vendor_files_left_out",
    advice="Files that only the scanner's software reads were not examined. "
    "If any is of another scan, export it again as standard DICOM.",
)


class Series(Recording):
    _scale_source = "dicom"

    def __init__(
        self, files: Iterable[Opener], format: Format, notes: tuple[QualityIssue, ...] = ()
    ) -> None:
        instances, left_out = _b_scans(files)
        if len(instances) > 1:
            _check_one_scan(instances)
            instances.sort(key=_rank)
        if format is Format.ZIP:  # Only a ZIP is meant to hold all of the volume.
            _check_concatenations([instance.header for instance in instances])
        self._instances = [instance for instance in instances for _ in instance.tags]
        self._tags = [tags for instance in instances for tags in instance.tags]
        self._eye = stated_eye(eye for tags in self._tags for eye in tags.eyes)
        self._open = lru_cache(1)(lambda instance: instance.open())
        super().__init__(format, len(self._tags), notes + left_out)

    def decode(self, index: int) -> Frame:
        instance, tags = self._instances[index], self._tags[index]
        stream, pieces = self._open(instance), []
        for offset, length in instance.stored[tags.index]:
            stream.seek(offset)
            pieces.append(stream.read(length))
        samples = decode_frame(b"".join(pieces), tags.header, instance.syntax)
        uids = {name: clean_uid(tags.header, keyword) for name, keyword in _UIDS.items()}
        facts = {"laterality": self._eye, **uids}
        return Frame(samples, tags.spacing_um, facts, tags.header, tags.is_circle)

    def order(self) -> Sequence[int]:
        """By InStackPositionNumber where every frame has one, else as stored."""
        with parsing(self.format):
            numbers, frames = [tags.stack_number for tags in self._tags], range(self.frames)
            return frames if None in numbers else sorted(frames, key=numbers.__getitem__)

    def raster(self, lateral_um: float) -> Raster | None:
        with parsing(self.format):
            return find_raster(self._tags, lateral_um)


def _b_scans(files: Iterable[Opener]) -> tuple[list[Instance], tuple[QualityIssue, ...]]:
    """Objects of other kinds are left out, but a damaged file may be a frame, and is an error."""
    instances: list[Instance] = []
    refusals: list[Exception] = []
    frames = size = 0
    for file in files:
        try:
            instance = Instance(file)
        except (NotAScanError, VendorFileError) as error:
            refusals.append(error.with_traceback(None))
            continue
        instances.append(instance)
        frames += len(instance.stored)
        size += sum(length for fragments in instance.stored for _, length in fragments)
        limits.check_frames(frames)
        limits.check_bytes(size)
    if not instances:
        raise max(refusals, key=lambda error: isinstance(error, VendorFileError))
    # Scripts save the localizer as a Secondary Capture, which could be a B-scan.
    scans = [each for each in instances if "LOCALIZER" not in header_text(each.header, "ImageType")]
    has_vendors = any(isinstance(error, VendorFileError) for error in refusals)
    return scans or instances, (VENDOR_FILES_LEFT_OUT,) if has_vendors else ()


def volume_key(stream: BinaryIO) -> Hashable:
    """What a file shares with the other parts of its volume; None if it stands alone.

    Screenshots of both eyes can share a series, and seldom name their eye.
    """
    instance = Instance(lambda: stream)
    header, identity = instance.header, _identity(instance)
    is_part = len(instance.stored) == 1 or header_text(header, "ConcatenationUID")
    is_tomography = clean_uid(header, "SOPClassUID") == uid.OphthalmicTomographyImageStorage
    is_known = header_text(header, "SeriesInstanceUID") and (identity["eyes"] or is_tomography)
    return tuple(identity.values()) if is_part and is_known else None


def _identity(instance: Instance) -> dict[str, Hashable]:
    def texts(*keywords: str) -> tuple[str, ...]:
        return tuple(header_text(instance.header, keyword) for keyword in keywords)

    return {
        "patients": texts("PatientID", "PatientName", "PatientBirthDate"),
        "eyes": stated_eye(instance.tags[0].eyes),
        "series": texts("StudyInstanceUID", "SeriesInstanceUID"),
    }


def _check_one_scan(instances: list[Instance]) -> None:
    identities = [_identity(instance) for instance in instances]
    for kind in identities[0]:
        if (count := len({identity[kind] for identity in identities} - {None})) > 1:
            raise SeveralScansError.of(count, kind)


def _check_concatenations(headers: list[Dataset]) -> None:
    """A concatenation is one object cut into files, and a missing one would go unseen."""
    parts: dict[str, list[Dataset]] = defaultdict(list)
    for header in headers:
        if concatenation := header_text(header, "ConcatenationUID"):
            parts[concatenation].append(header)
    for group in parts.values():
        numbers = {int(header.get("InConcatenationNumber") or 1) for header in group}
        total = max(*numbers, int(group[0].get("InConcatenationTotalNumber") or 1))
        if len(numbers) < total:
            raise UnreadableFileError(
                f"This DICOM volume is cut into {total} files, and {len(numbers)} came. "
                "Send them all in one ZIP."
            )


def _rank(instance: Instance) -> tuple[float, ...]:
    """The first of these that differs gives the order. After them come the files' names."""
    header, first = instance.header, instance.tags[0]
    offset, number = header.get("ConcatenationFrameOffsetNumber"), header.get("InstanceNumber")
    return *(float(each or 0) for each in (offset, first.stack_number, number)), *first.fundus_order
