import numpy as np
import pytest
from pydicom import uid

from octdr.errors import NotAScanError, VendorFileError
from octdr.reading import open_recording
from tests.dicoms import opt_dicom

STORAGE = "1.2.840.10008.5.1.4.1.1"
SMALL = np.zeros((8, 8), np.uint8)


@pytest.mark.parametrize(
    ("sop_class", "name"),
    [
        (f"{STORAGE}.77.1.5.1", "fundus"),
        (f"{STORAGE}.77.1.5.2", "fundus"),
        (f"{STORAGE}.77.1.5.7", "en-face"),
        (f"{STORAGE}.77.1.5.8", "angiography"),
        (f"{STORAGE}.66.5", "surfaces"),
        (f"{STORAGE}.66.8", "height map"),
        (f"{STORAGE}.104.1", "PDF"),
        (f"{STORAGE}.79.1", "Macular Grid"),
        (f"{STORAGE}.81.1", "Thickness Map"),
        (f"{STORAGE}.2", "CT Image"),
        (uid.MediaStorageDirectoryStorage, "DICOMDIR"),
    ],
)
def test_other_classes_are_refused_by_name_whatever_their_modality(sop_class, name):
    with pytest.raises(NotAScanError, match=name):
        open_recording(opt_dicom(SMALL, SOPClassUID=sop_class))


def test_raw_data_is_refused_with_how_to_export():
    with pytest.raises(VendorFileError, match=r"Raw Data.*Ophthalmic Tomography"):
        open_recording(opt_dicom(SMALL, SOPClassUID=uid.RawDataStorage, PixelData=None))
