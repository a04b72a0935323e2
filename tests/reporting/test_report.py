import subprocess
import sys

import pytest

from octdr.errors import UnreadableFileError
from octdr.options import Options, ReportFormat
from octdr.reporting import write_report
from tests.dicoms import PATIENT_ID, opt_dicom
from tests.reporting.examinations import truth

SIGNATURES = {
    ReportFormat.JSON: b'{"id":"request-1"',
    ReportFormat.PNG: b"\x89PNG",
    ReportFormat.PDF: b"%PDF",
    ReportFormat.FHIR: b'{"resourceType": "Bundle"',
    ReportFormat.DICOM_SR: bytes(128) + b"DICM",
}


@pytest.mark.parametrize("blank", [False, True])
@pytest.mark.parametrize("format", ReportFormat)
def test_every_format_is_a_view_of_the_same_result(pipeline, format, blank):
    scan = opt_dicom(truth().pixels * (not blank))
    report = write_report(pipeline, scan, Options(), format, "request-1")
    assert report.content.startswith(SIGNATURES[format])
    without_boundaries = report.result.model_copy(update={"boundaries": None})
    assert without_boundaries == pipeline.diagnose(scan, id="request-1")


def test_json_never_names_the_patient(pipeline):
    scan = opt_dicom(truth().pixels)
    report = write_report(pipeline, scan, Options(), ReportFormat.JSON, None, PATIENT_ID)
    assert PATIENT_ID.encode() not in report.content


@pytest.mark.parametrize("format", ReportFormat)
def test_dicom_files_made_by_scripts_are_reported(pipeline, real_data, format):
    paths = list((real_data / "exports").glob("*.dcm"))
    assert paths
    for path in paths:
        report = write_report(pipeline, path.read_bytes(), Options(), format, "request-1")
        assert report.content.startswith(SIGNATURES[format])


def test_a_damaged_patient_id_is_a_clear_error(pipeline):
    scan = opt_dicom(truth().pixels, PatientID="ABCDEF").replace(b"LO\6\0ABCDEF", b"FD\6\0ABCDEF")
    with pytest.raises(UnreadableFileError, match="PatientID is damaged"):
        write_report(pipeline, scan, Options(), ReportFormat.FHIR)


def test_json_loads_no_report_library():
    check = "import sys, octdr.reporting.plain; print({'reportlab', 'pydicom'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
