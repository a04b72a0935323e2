import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from octdr.errors import UnreadableFileError
from octdr.reading import open_recording
from tests.dicoms import opt_dataset, opt_dicom, to_bytes
from tests.reading.forms import FORMS, compressed, converted, edited, widened

RAMP = np.arange(40 * 48).reshape(40, 48).astype(np.uint8) // 3
HTJ2K_CORNER = bytes.fromhex(
    "ff4fff510029400000000010000000020000000000000000000000100000000200000000000000000001070101ff"
    "500008000200000001ff52000c00020001000104044001ff5c00072048484848ff64001700014f70656e4a504820"
    "56657220302e32362e332eff90000a0000000000350001ff93c02d00efeff67a9d3e9f000001ad00006a3900c025"
    "805500f8014c2400dedddddd015ad56a3600ffd9"
)
"""`RAMP[:2, :16]`, encoded by OpenJPH."""


def test_monochrome1_is_inverted_by_its_tag_and_not_by_guessing():
    scan = open_recording(opt_dicom(~RAMP, PhotometricInterpretation="MONOCHROME1")).scan(0)
    np.testing.assert_array_equal(scan.pixels, RAMP)
    assert not scan.notes


def test_bits_above_those_stored_are_ignored():
    words = RAMP.astype(np.uint16) * 48
    clean, dirty = (opt_dicom(w, BitsStored=12, HighBit=11) for w in (words, words | 0xA000))
    np.testing.assert_array_equal(*(open_recording(d).scan(0).pixels for d in (clean, dirty)))


def test_a_palette_is_applied():
    table = (np.arange(256)[::-1] * 257).astype("<u2").tobytes()
    palette = {}
    for colour in ("Red", "Green", "Blue"):
        palette[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        palette[f"{colour}PaletteColorLookupTableData"] = table
    data = opt_dicom(~(RAMP * 2), PhotometricInterpretation="PALETTE COLOR", **palette)
    np.testing.assert_array_equal(open_recording(data).scan(0).pixels, RAMP * 2)


def test_a_codestream_of_another_size_than_the_header_is_refused():
    data = edited(compressed(RAMP, uid.JPEGLSLossless), Rows=48, Columns=40)
    with pytest.raises(UnreadableFileError, match="not the size"):
        open_recording(data).scan(0)


def test_a_frame_that_is_truly_blank_is_read():
    data = compressed(np.zeros((200, 200), np.uint8), uid.JPEG2000Lossless)
    assert not open_recording(data).scan(0).pixels.any()


@pytest.mark.parametrize("syntax", [uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K])
def test_high_throughput_jpeg_2000_is_read(syntax):
    dataset = opt_dataset(RAMP[:2, :16], PixelData=encapsulate([HTJ2K_CORNER]))
    dataset.file_meta.TransferSyntaxUID = syntax
    np.testing.assert_array_equal(open_recording(to_bytes(dataset)).scan(0).pixels, RAMP[:2, :16])


def test_twelve_bit_jpeg_is_read_in_silence(pixels, capfd):
    assert open_recording(FORMS["dcmtk jpeg 12-bit"](pixels)).scan(0).pixels.any()
    assert capfd.readouterr().err == ""


def test_a_bit_depth_that_would_crash_the_decoder_is_refused():
    wide = edited(FORMS["gdcm jpeg lossless"](RAMP), BitsAllocated=32)
    colour = FORMS["dcmtk jpeg lossless rgb"](RAMP)
    shallow = colour.replace(b"\xff\xc3\0\x11\x08", b"\xff\xc3\0\x11\x04")
    for data in (wide, shallow):
        with pytest.raises(UnreadableFileError, match="bit depth"):
            open_recording(data).scan(0)


SIGNED = {"PixelRepresentation": 1}
TWELVE_BITS = {"BitsStored": 12, "HighBit": 11}
INVERSE = {"PhotometricInterpretation": "MONOCHROME1"}


def with_junk(words):
    return words | np.random.default_rng(0).integers(16, size=words.shape, dtype=np.uint16) << 12


def centred_on_zero(words):
    return words - np.uint16(2**15)


CASES = {
    "unsigned called signed": (widened, SIGNED),
    "bytes called signed": (np.asarray, SIGNED),
    "13 bits called 12": (lambda p: widened(p, 13), TWELVE_BITS),
    "13 inverse bits called 12": (lambda p: widened(~p, 13), TWELVE_BITS | INVERSE),
    "truly signed": (lambda p: centred_on_zero(widened(p)), SIGNED),
    "signed called unsigned": (lambda p: centred_on_zero(widened(p)), {}),
    "dips below zero called unsigned": (lambda p: widened(p, 12) - np.uint16(300), {}),
    "12 signed bits called unsigned": (lambda p: widened(p, 12) ^ 2**11, TWELVE_BITS),
    "junk in the unused bits": (lambda p: with_junk(widened(p, 12)), TWELVE_BITS),
}
STORAGE = {
    "uncompressed": opt_dicom,
    "rle": lambda words: compressed(words, uid.RLELossless),
    "jpeg-ls": lambda words: compressed(words, uid.JPEGLSLossless),
    "jpeg 2000": lambda words: compressed(words, uid.JPEG2000Lossless),
    "jpeg lossless": lambda words: converted("dcmcjpeg +e1", opt_dicom(words)),
}


@pytest.fixture
def pixels(pixels):
    pixels = pixels[150:330, :200].copy()
    pixels[0, :2] = 0, 255  # So that every form has the same black and white.
    return pixels


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("storage", STORAGE)
def test_the_scan_comes_back_whether_or_not_its_header_is_right(case, storage, pixels):
    store, tags = CASES[case]
    scan = open_recording(edited(STORAGE[storage](store(pixels)), **tags)).scan(0)
    np.testing.assert_array_equal(scan.pixels, pixels)


def test_a_white_mark_on_a_dark_scan_is_not_taken_for_negative(pixels):
    dark = pixels // 2
    dark[:10, :100] = 255
    np.testing.assert_array_equal(open_recording(opt_dicom(widened(dark))).scan(0).pixels, dark)


@pytest.mark.parametrize("syntax", [uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_a_signed_codestream_of_twelve_bits_keeps_its_sign(syntax, pixels):
    words = widened(pixels, 12) - np.uint16(2**11)
    scan = open_recording(compressed(words, syntax, **TWELVE_BITS, **SIGNED)).scan(0)
    np.testing.assert_array_equal(scan.pixels, pixels)
