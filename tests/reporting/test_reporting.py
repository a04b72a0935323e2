import subprocess
import sys

import pytest

from octdr.errors import UnreadableFileError
from octdr.options import Options, ReportFormat
from octdr.pipeline import examine_visit
from octdr.reporting import write_report
from tests.dicoms import PATIENT_ID, opt_dicom
from tests.reporting.examinations import truth

SIGNATURES = {
    ReportFormat.JSON: b'{"id":"request-1"',
    ReportFormat.PNG: b"\x89PNG",
    ReportFormat.PDF: b"%PDF",
    ReportFormat.FHIR: b'{"resourceType": "Bundle"',
    ReportFormat.DICOM_SR: bytes(128) + b"DICM",
    ReportFormat.DICOM_PDF: bytes(128) + b"DICM",
}


@pytest.mark.parametrize("blank", [False, True])
@pytest.mark.parametrize("format", ReportFormat)
def test_every_format_is_a_view_of_the_same_result(pipeline, format, blank):
    scan = opt_dicom(truth().pixels * (not blank))
    report = write_report(pipeline.examine(scan, id="request-1"), format)
    assert report.content.startswith(SIGNATURES[format])
    assert report.result == pipeline.diagnose(scan, id="request-1")


@pytest.mark.parametrize("format", ReportFormat)
def test_a_visit_has_every_format_even_with_unstated_and_ungradable_eyes(pipeline, format):
    eyes = [(truth().pixels, "R"), (0 * truth().pixels, ""), (truth().pixels, "")]
    files = [opt_dicom(pixels, laterality=eye) for pixels, eye in eyes]
    examined = examine_visit(pipeline, files, files[:1], Options(), "request-1")
    assert write_report(examined, format).content.startswith(SIGNATURES[format])


def test_json_never_names_the_patient(pipeline):
    scan = opt_dicom(truth().pixels)
    report = write_report(pipeline.examine(scan), ReportFormat.JSON, PATIENT_ID)
    assert PATIENT_ID.encode() not in report.content


@pytest.mark.parametrize("format", ReportFormat)
def test_dicom_files_made_by_scripts_are_reported(pipeline, real_data, format):
    paths = list((real_data / "exports").glob("*.dcm"))
    assert paths
    for path in paths:
        report = write_report(pipeline.examine(path.read_bytes(), id="request-1"), format)
        assert report.content.startswith(SIGNATURES[format])


def test_a_damaged_patient_id_is_a_clear_error(pipeline):
    scan = opt_dicom(truth().pixels, PatientID="ABCDEF").replace(b"LO\6\0ABCDEF", b"FD\6\0ABCDEF")
    with pytest.raises(UnreadableFileError, match="PatientID is damaged"):
        write_report(pipeline.examine(scan), ReportFormat.FHIR)


def test_json_loads_no_report_library():
    check = "import sys, octdr.reporting; print({'reportlab', 'pydicom'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
