import io
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from octdr.errors import SeveralScansError, TooLargeError, UnreadableFileError
from octdr.reading import limits, open_recording, packing
from octdr.simulation import simulate
from tests.dicoms import opt_dataset, opt_dicom
from tests.scans import encode
from tests.volumes import deflated, heyex_files, series_files, split, zipped

SMALL = np.zeros((8, 8), np.uint8)
DATA = np.random.default_rng(0).integers(0, 9, 3 * 2**20, np.uint8).tobytes() + bytes(2**20)
PACKED = zlib.compress(DATA, 1, wbits=-15)


@given(st.lists(st.tuples(st.integers(0, len(DATA) + 9), st.integers(0, 2**21)), max_size=5))
def test_deflated_data_can_be_read_from_anywhere(reads):
    stream = packing.inflate(io.BytesIO(b"lead" + PACKED + b"\0"), 4)
    for start, length in reads:
        stream.seek(start)
        assert stream.read(length) == DATA[start : start + length]
    assert stream.seek(0, io.SEEK_END) == len(DATA)


def test_reading_backward_does_not_start_again_each_time():
    class Counted(io.BytesIO):
        reads = 0

        def read(self, size):
            self.reads += 1
            return super().read(size)

    source = Counted(zlib.compress(DATA * 4, 1, wbits=-15))
    stream = packing.inflate(source, 0)
    size, one_pass = stream.seek(0, io.SEEK_END), source.reads
    for start in reversed(range(0, size, 2**19)):
        stream.seek(start)
        stream.read(2**19)
    assert source.reads < 3 * one_pass


@pytest.mark.parametrize(
    "write",
    [
        deflated,
        lambda dataset: zipped(series_files([dataset])),
        lambda dataset: zipped(series_files(split(dataset))),
        lambda dataset: zipped(series_files(split(dataset, 30)), zipfile.ZIP_STORED),
    ],
)
def test_opening_and_reading_take_less_memory_than_the_file(write, pixels):
    data = write(opt_dataset(np.stack([pixels] * 64)))
    open_recording(opt_dicom(pixels)).scan(0)  # So that imports are not counted.
    tracemalloc.start()
    recording = open_recording(data)
    for frame in (63, 0, 31):
        np.testing.assert_array_equal(recording.scan(frame).pixels, pixels)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(data)


@pytest.mark.parametrize(
    "build",
    [
        lambda: zipped({"scan": opt_dicom(SMALL), "filler": bytes(2**21)}),
        lambda: zipped({str(index): b"" for index in range(11)}),
        lambda: deflated(opt_dataset(np.zeros((2048, 1024), np.uint8))),
    ],
)
def test_what_is_past_a_limit_is_refused_before_it_is_unpacked(build, monkeypatch):
    data = build()
    open_recording(opt_dicom(SMALL))
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 2**20)
    monkeypatch.setattr(limits, "MAX_MEMBERS", 10)
    tracemalloc.start()
    with pytest.raises(TooLargeError):
        open_recording(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**18


def test_a_changed_pixel_in_a_zip_is_noticed():
    data = zipped({"scan": opt_dicom(SMALL + 7)}, zipfile.ZIP_STORED)
    with pytest.raises(UnreadableFileError, match="damaged"):
        open_recording(data.replace(b"\7" * 64, b"\7" * 63 + b"\0"))


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (zipped({}), UnreadableFileError, "must hold"),
        (zipped({"a.png": encode(SMALL)}), UnreadableFileError, "must hold"),
        (zipped({"a": opt_dicom(SMALL), "b": zipped({})}), UnreadableFileError, "must hold"),
        (zipped({"a": opt_dicom(SMALL)}, zipfile.ZIP_LZMA), UnreadableFileError, "Deflate"),
        (zipped({"a": opt_dicom(SMALL), **heyex_files([SMALL])}), SeveralScansError, "2 exports"),
    ],
    ids=["empty", "images", "nested", "lzma", "two exports"],
)
def test_other_zips_are_refused_with_the_remedy(data, error, message):
    with pytest.raises(error, match=message):
        open_recording(data)


def test_raw_data_beside_a_dicom_series_is_not_dropped_silently():
    files = {"OD": opt_dicom(SMALL), "OS": opt_dicom(SMALL, "L", SOPClassUID=uid.RawDataStorage)}
    assert open_recording(zipped(files)).scan(0).notes[-1].code == "vendor_files_left_out"


def test_an_image_beside_a_dicom_series_is_not_dropped_silently():
    files = {"OD.dcm": opt_dicom(simulate().pixels), "OS.png": encode(SMALL)}
    assert [note.code for note in open_recording(zipped(files)).scan(0).notes] == [
        "images_left_out"
    ]
