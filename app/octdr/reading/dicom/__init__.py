"""DICOM files. Only importing this package imports pydicom."""

import sys

# GDCM, which pydicom imports, takes any module or folder called `dl` for the one of Python 2.
_hosts_dl = sys.modules.get("dl")
sys.modules["dl"] = None  # type: ignore[assignment]
try:
    import pydicom  # noqa: F401
finally:
    del sys.modules["dl"]
    if _hosts_dl:
        sys.modules["dl"] = _hosts_dl
