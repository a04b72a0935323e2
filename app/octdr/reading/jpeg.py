"""8-bit JPEG, lossy or lossless, as a file or as a DICOM frame."""

import simplejpeg

from octdr.reading.frames import Samples


def decode_jpeg(stream: bytes) -> Samples:
    """Raises on damaged data, where Pillow and OpenCV return a partly scrambled picture."""
    if simplejpeg.decode_jpeg_header(stream)[2] == "Gray":
        grey: Samples = simplejpeg.decode_jpeg(stream, "GRAY", strict=True)
        return grey[..., 0]
    rgb: Samples = simplejpeg.decode_jpeg(stream, "RGB", strict=True)
    return rgb
