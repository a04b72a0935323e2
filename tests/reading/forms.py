"""One scan in each of the forms that it can be saved in."""

import io
import shutil
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pydicom
from PIL import Image
from pydicom import uid

from tests.dicoms import opt_dataset, opt_dicom, to_bytes
from tests.scans import encode
from tests.volumes import deflated, heyex_files, vol_file, zipped


class MissingToolError(Exception):
    pass


def converted(command, data):
    """A DICOM file as rewritten by one of DCMTK's or GDCM's tools."""
    tool, *arguments = command.split()
    if not shutil.which(tool):
        raise MissingToolError(f"{tool} is not installed (Debian: dcmtk, libgdcm-tools)")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.dcm"), Path(folder, "out.dcm")
        source.write_bytes(data)
        subprocess.run([tool, *arguments, source, target], check=True, capture_output=True)
        return target.read_bytes()


def compressed(pixels, syntax, **attributes):
    dataset = opt_dataset(pixels, **attributes)
    dataset.compress(syntax)
    return to_bytes(dataset)


def edited(data, **attributes):
    dataset = pydicom.dcmread(io.BytesIO(data))
    dataset.update(attributes)
    return to_bytes(dataset)


def tiff_stack(frames, **options):
    first, *rest = (Image.fromarray(frame) for frame in frames)
    return saved(first, "TIFF", save_all=True, append_images=rest, **options)


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def widened(pixels, bits=16):
    return np.rint(pixels * ((2**bits - 1) / 255)).astype(np.uint16)


def rgb(pixels):
    return np.dstack([pixels] * 3)


def deep_colour(pixels, suffix, bits=12):
    return cv2.imencode(suffix, rgb(widened(pixels, bits)))[1].tobytes()


def _shuffled_palette(pixels):
    codes = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(codes[pixels])
    image.putpalette(np.repeat(np.argsort(codes), 3).tolist())
    return saved(image, "PNG")


def _secondary_capture(pixels):
    return opt_dicom(
        pixels,
        SOPClassUID=uid.SecondaryCaptureImageStorage,
        SamplesPerPixel=3,
        PhotometricInterpretation="RGB",
        PlanarConfiguration=0,
        PixelData=rgb(pixels).tobytes(),
    )


def _bare(pixels):
    """No preamble and no file meta, as old scripts write."""
    dataset, buffer = opt_dataset(pixels), io.BytesIO()
    del dataset.file_meta
    dataset.save_as(buffer, implicit_vr=True)
    return buffer.getvalue()


def _twelve_bits(pixels, **attributes):
    return opt_dicom(widened(pixels, 12), BitsStored=12, HighBit=11, **attributes)


LOSSLESS = {
    "png": encode,
    "png 16-bit": lambda p: encode(widened(p)),
    "png 12 bits in 16": lambda p: encode(widened(p, 12)),
    "png rgb": lambda p: encode(rgb(p)),
    "png rgb 12 bits in 16": lambda p: deep_colour(p, ".png"),
    "png rgba": lambda p: saved(Image.fromarray(p).convert("RGBA"), "PNG"),
    "png palette": _shuffled_palette,
    "png black on white": lambda p: encode(~p),
    "bmp": lambda p: encode(p, "BMP"),
    "bmp rgb": lambda p: encode(rgb(p), "BMP"),
    "tiff": lambda p: encode(p, "TIFF"),
    "tiff lzw 16-bit": lambda p: encode(widened(p), "TIFF", compression="tiff_lzw"),
    "tiff rgb 12 bits in 16": lambda p: deep_colour(p, ".tif"),
    "tiff float": lambda p: encode((p / 255).astype(np.float32), "TIFF"),
    "dicom": opt_dicom,
    "dicom bare": _bare,
    "dicom 12-bit": _twelve_bits,
    "dicom 16-bit": lambda p: opt_dicom(widened(p)),
    "dicom 8 bits in 16": lambda p: opt_dicom(p.astype(np.uint16)),
    "dicom signed": lambda p: opt_dicom(widened(p, 15), PixelRepresentation=1),
    "dicom monochrome1": lambda p: opt_dicom(~p, PhotometricInterpretation="MONOCHROME1"),
    "dicom monochrome1 12-bit": lambda p: _twelve_bits(~p, PhotometricInterpretation="MONOCHROME1"),
    "dicom secondary capture": _secondary_capture,
    "dicom rle": lambda p: compressed(p, uid.RLELossless),
    "dicom jpeg-ls": lambda p: compressed(p, uid.JPEGLSLossless),
    "dicom jpeg 2000": lambda p: compressed(widened(p), uid.JPEG2000Lossless),
    "dicom deflated": lambda p: deflated(opt_dataset(p)),
    "dicom in a zip": lambda p: zipped({"scan": opt_dicom(p)}),
    "heyex zip": lambda p: zipped(heyex_files([p])),
    "vol": lambda p: vol_file([p]),
    "dcmtk deflated": lambda p: converted("dcmconv +td", opt_dicom(p)),
    "dcmtk implicit": lambda p: converted("dcmconv +ti -e", opt_dicom(p)),
    "dcmtk big-endian": lambda p: converted("dcmconv +tb", opt_dicom(widened(p, 12))),
    "dcmtk rle 16-bit": lambda p: converted("dcmcrle", opt_dicom(widened(p))),
    "dcmtk jpeg lossless": lambda p: converted("dcmcjpeg +e1", opt_dicom(p)),
    "dcmtk jpeg lossless 12-bit": lambda p: converted("dcmcjpeg +e1", _twelve_bits(p)),
    "dcmtk jpeg lossless 16-bit": lambda p: converted("dcmcjpeg +el", opt_dicom(widened(p))),
    "dcmtk jpeg lossless rgb": lambda p: converted("dcmcjpeg +e1", _secondary_capture(p)),
    "dcmtk jpeg-ls fragments": lambda p: converted("dcmcjpls +fs 4 -ot", _twelve_bits(p)),
    "gdcm jpeg lossless": lambda p: converted("gdcmconv --jpeg", opt_dicom(widened(p))),
    "gdcm jpeg 2000": lambda p: converted("gdcmconv --j2k", opt_dicom(p)),
}
LOSSY = {
    "jpeg": lambda p: encode(p, "JPEG", quality=95),
    "jpeg rgb progressive": lambda p: encode(rgb(p), "JPEG", quality=95, progressive=True),
    "jpeg cmyk": lambda p: saved(Image.fromarray(p).convert("CMYK"), "JPEG", quality=95),
    "dcmtk jpeg baseline": lambda p: converted("dcmcjpeg +eb +q 95", opt_dicom(p)),
    "dcmtk jpeg baseline rgb": lambda p: converted("dcmcjpeg +eb +q 95", _secondary_capture(p)),
    "dcmtk jpeg 12-bit": lambda p: converted("dcmcjpeg +ee +bt +q 95", _twelve_bits(p)),
}
FORMS = LOSSLESS | LOSSY
