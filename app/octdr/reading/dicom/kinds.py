"""Which SOP classes hold a B-scan. Modality is no guide: scanners and scripts misuse it."""

from pydicom import uid

from octdr.errors import NotAScanError, VendorFileError
from octdr.reading.signatures import EXPORT_AGAIN

_READABLE = (
    uid.OphthalmicTomographyImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
_PLAIN_NAMES = {
    uid.MediaStorageDirectoryStorage: "a DICOMDIR index",
    uid.OphthalmicPhotography8BitImageStorage: "a fundus photograph or localizer",
    uid.OphthalmicPhotography16BitImageStorage: "a fundus photograph or localizer",
    uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage: "an en-face image",
    uid.OphthalmicOpticalCoherenceTomographyBscanVolumeAnalysisStorage: "OCT angiography",
    uid.SurfaceSegmentationStorage: "a set of segmented surfaces",
    uid.UID("1.2.840.10008.5.1.4.1.1.66.8"): "a height map segmentation",
    uid.EncapsulatedPDFStorage: "a PDF report",
}


def check_sop_class(sop_class: uid.UID | None) -> None:
    """A missing or private class passes: scripts write those around ordinary B-scans."""
    if sop_class is None or sop_class.is_private or sop_class in _READABLE:
        return
    if sop_class == uid.RawDataStorage:
        raise VendorFileError(
            f"This is DICOM Raw Data, which only the scanner's software reads. {EXPORT_AGAIN}"
        )
    kind = _PLAIN_NAMES.get(sop_class, "of another kind")
    raise NotAScanError(
        f"This DICOM object is {kind} ({sop_class.name}), not an OCT B-scan. "
        "Send the Ophthalmic Tomography image of the same visit."
    )
