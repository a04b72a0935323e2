from datetime import date

import pytest

from octdr.errors import InputError
from octdr.reporting.filing import file_under
from tests.dicoms import PATIENT_ID
from tests.reporting.examinations import MODEL, as_volume, changed, examination, visit


@pytest.mark.parametrize(
    ("examined", "subject", "patient_id"),
    [
        ({}, None, None),
        ({}, "  ", None),
        ({}, " P-7 ", "P-7"),
        ({"dicom": True}, None, PATIENT_ID),
        ({"dicom": True}, PATIENT_ID, PATIENT_ID),
        ({"dicom": True, "PatientID": ""}, "P-7", "P-7"),
        ({"dicom": True, "PatientID": "A\\B"}, None, "A\\B"),
    ],
)
def test_the_patient_is_the_files_or_else_the_subject(examined, subject, patient_id):
    assert file_under(examination(**examined), subject).patient_id == patient_id


def test_a_subject_that_contradicts_the_file_is_refused_without_naming_either():
    with pytest.raises(InputError, match="differs") as refusal:
        file_under(examination(dicom=True), "P-7")
    assert "P-7" not in str(refusal.value)
    assert PATIENT_ID not in str(refusal.value)


@pytest.mark.parametrize("subject", ["x" * 65, "a\\b", "a\nb", "a\0b", "\ud800"])
def test_a_subject_that_dicom_cannot_hold_is_refused(subject):
    with pytest.raises(InputError, match="64 printable"):
        file_under(examination(), subject)


def test_the_date_is_the_acquisitions_then_the_studys():
    def scanned(**tags):
        return file_under(examination(dicom=True, **tags), None).scanned

    assert scanned(StudyDate="20200304") == date(2024, 1, 2)
    assert scanned(StudyDate="20200304", AcquisitionDateTime="2024") == date(2020, 3, 4)
    assert scanned(StudyDate="", AcquisitionDateTime=None) is None


def test_the_key_survives_a_retry_and_nothing_else():
    first = examination(dicom=True)
    retry = changed(first, id="request-2", dr_probability=0.9301)
    others = [
        examination(dicom=True),
        as_volume(first),
        changed(first, scan={"laterality": "L"}),
        changed(first, model=MODEL.model_copy(update={"sha256": "cd" * 32})),
    ]
    assert file_under(retry, None).key == file_under(first, None).key
    assert len({file_under(each, None).key for each in [first, *others]}) == 5
    assert file_under(examination(), "P-1").key != file_under(examination(), "P-2").key


def test_its_repr_hides_the_patient():
    assert PATIENT_ID not in repr(file_under(examination(dicom=True), None))


def test_a_visit_has_todays_date_and_a_key_that_changes_with_any_scan():
    right = examination(dicom=True)
    first, other = (file_under(visit(right), None) for _ in range(2))
    assert (first.patient_id, first.scanned) == (PATIENT_ID, date(2024, 1, 2))
    assert len({first.key, other.key, file_under(right, None).key}) == 3
