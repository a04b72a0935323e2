"""An opened file. Its parsers' errors are translated here, and nowhere else."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from octdr.errors import InputError, NoSuchFrameError, UnreadableFileError
from octdr.reading import limits
from octdr.reading.frames import FrameFile
from octdr.reading.images import ImageFile
from octdr.reading.pictures import to_scan
from octdr.reading.raster import Raster
from octdr.reading.signatures import Format, identify
from octdr.scan import Scan


class Recording:
    """A file's frames, numbered from 0 as they are stored. Each is decoded when it is asked for."""

    def __init__(self, file: FrameFile, format: Format) -> None:
        self._file, self._format = file, format
        self.frames = file.frames

    def scan(self, frame: int) -> Scan:
        if not 0 <= frame < self.frames:
            raise NoSuchFrameError(
                f"There is no frame {frame}. Ask for one from 0 to {self.frames - 1}, "
                "or leave `frame` out to have the foveal one found."
            )
        with _parsing(self._format):
            decoded = self._file.frame(frame)
        return to_scan(decoded)

    def order(self) -> Sequence[int]:
        """The frames from one side of the volume to the other."""
        with _parsing(self._format):
            return self._file.order()

    def raster(self, lateral_um: float) -> Raster | None:
        """None unless the file shows that its frames are parallel lines, and says where."""
        with _parsing(self._format):
            return self._file.raster(lateral_um)


def open_recording(data: bytes) -> Recording:
    """Reads the header only, and never copies `data`. Raises `InputError`."""
    limits.check_bytes(len(data))
    format = identify(data)
    if format is Format.DICOM:
        from octdr.reading.dicom import DicomFile  # pydicom is slow to import.

        with _parsing(format):
            return Recording(DicomFile(data), format)
    with _parsing(format):
        return Recording(ImageFile(data, format), format)


@contextmanager
def _parsing(format: Format) -> Iterator[None]:
    """On damaged input, Pillow and pydicom raise nearly every built-in exception.

    Their messages and warnings can quote the file, patient's name included, so none is kept.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception:
        raise UnreadableFileError(
            f"This {format} file is damaged or cut short. Export it or copy it again."
        ) from None
