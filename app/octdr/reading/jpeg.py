"""8-bit JPEG, lossy or lossless, as a file or as a DICOM frame."""

import simplejpeg  # type: ignore[import-untyped]

from octdr.reading.frames import Samples


def colour_space(stream: bytes) -> str:
    """Raises on a malformed header. Reads the headers of 12-bit and 16-bit streams too."""
    return str(simplejpeg.decode_jpeg_header(stream, strict=True)[2])


def decode_jpeg(stream: bytes) -> Samples:
    """Raises on damaged data, where Pillow and OpenCV return a partly scrambled picture."""
    if colour_space(stream) == "Gray":
        grey: Samples = simplejpeg.decode_jpeg(stream, "GRAY", strict=True)
        return grey[..., 0]
    rgb: Samples = simplejpeg.decode_jpeg(stream, "RGB", strict=True)
    return rgb
