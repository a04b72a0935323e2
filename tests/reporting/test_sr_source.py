import io

import pytest
from pydicom import dcmread
from pydicom.config import disable_value_validation
from pydicom.uid import OphthalmicTomographyImageStorage

from octdr.errors import InputError
from octdr.reporting import sr
from octdr.result import Outcome
from tests.reporting.examinations import examination


def report(subject=None, **tags):
    with disable_value_validation():
        examined = examination(Outcome.UNGRADABLE, dicom=True, **tags)
    return dcmread(io.BytesIO(sr.write(examined, subject)))


@pytest.mark.parametrize(
    "tags",
    [
        {"PatientName": "Müller^Zoë", "SpecificCharacterSet": "ISO_IR 100"},
        {"PatientName": "Yamada^Tarou=山田^太郎", "IssuerOfPatientID": "Clinic"},
        {"PatientName": "ANON", "PatientSex": "Male", "PatientBirthDate": "1961-11-07"},
        {"StudyInstanceUID": "1.02.3", "SOPInstanceUID": "1.02.4", "StudyTime": "3:04 PM"},
    ],
)
def test_patient_and_study_tags_are_copied_as_they_are(tags):
    written = report(**tags)
    with disable_value_validation():
        for keyword in tags.keys() - {"SpecificCharacterSet", "SOPInstanceUID"}:
            assert written.get(keyword) == tags[keyword]


def test_missing_patient_tags_are_left_empty_but_for_the_subject():
    written = report("P-7", PatientID=None, PatientName=None, StudyDate=None)
    assert (written.PatientID, written.PatientName, written.StudyDate) == ("P-7", "", "")


@pytest.mark.parametrize("uid", [None, "", "not a uid"])
def test_a_file_that_cannot_be_pointed_to_is_refused(uid):
    with pytest.raises(InputError, match="no valid StudyInstanceUID"):
        report(StudyInstanceUID=uid)


@pytest.mark.parametrize(
    ("stated", "cited"), [("1.2.3", "1.2.3"), (None, OphthalmicTomographyImageStorage)]
)
def test_a_private_or_missing_sop_class_is_still_cited(stated, cited):
    study = report(SOPClassUID=stated).CurrentRequestedProcedureEvidenceSequence[0]
    assert study.ReferencedSeriesSequence[0].ReferencedSOPSequence[0].ReferencedSOPClassUID == cited


def test_an_image_is_refused():
    with pytest.raises(InputError, match="needs a DICOM scan"):
        sr.write(examination(), "P-7")
