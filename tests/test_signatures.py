import pytest

from octdr.errors import UnreadableFileError, VendorFileError
from octdr.signatures import Format, identify


@pytest.mark.parametrize(("start", "name"), [(b"CMDb", ".e2e"), (b"FOCTFDA", ".fda")])
def test_native_vendor_files_are_refused_by_name_with_the_remedy(start, name):
    with pytest.raises(VendorFileError, match=f"{name}.*Ophthalmic Tomography"):
        identify(start + bytes(500))


@pytest.mark.parametrize(
    ("data", "name"),
    [(b"", "empty"), (b"%PDF-1.7", "PDF"), (b"<HEDX>", "HEYEX"), (b"hello", "not an image")],
)
def test_other_files_are_named(data, name):
    with pytest.raises(UnreadableFileError, match=name):
        identify(data)


def test_dicom_with_a_tiff_header_in_its_preamble_is_dicom():
    assert identify(b"II*\0".ljust(128, b"\0") + b"DICM") is Format.DICOM
