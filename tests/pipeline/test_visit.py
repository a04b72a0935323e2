import numpy as np
import pytest

import octdr
from octdr.errors import DifferentPatientsError, MissingFileError, UnreadableFileError
from octdr.simulation import Condition, simulate
from tests.dicoms import PATIENT_ID, opt_dicom
from tests.scans import encode

PIXELS = {
    "healthy": simulate(0).pixels,
    "oedema": simulate(0, Condition.OEDEMA).pixels,
    "blank": np.zeros((496, 512), np.uint8),
}


def scan(kind, eye, **attributes):
    return opt_dicom(PIXELS[kind], eye, **attributes)


def codes(visit):
    return [note.code for note in visit.notes]


@pytest.mark.parametrize(
    ("right", "left", "outcomes", "refer"),
    [
        (["healthy"], ["healthy"], ["no_dr", "no_dr", "no_dr"], False),
        (["healthy", "oedema"], ["healthy"], ["dr", "dr", "no_dr"], True),
        (["blank", "healthy"], ["healthy"], ["no_dr", "no_dr", "no_dr"], False),
        (["healthy"], ["blank"], ["ungradable", "no_dr", "ungradable"], None),
        (["blank"], ["oedema"], ["dr", "ungradable", "dr"], True),
    ],
)
def test_the_outcome_of_the_visit_and_of_each_eye(right, left, outcomes, refer):
    visit = octdr.visit([*(scan(kind, "L") for kind in left), *(scan(kind, "R") for kind in right)])
    assert [part.outcome for part in (visit, *visit.eyes)] == outcomes
    assert [(eye.laterality, len(eye.scans)) for eye in visit.eyes] == [("R", len(right)), ("L", 1)]
    assert (visit.refer, visit.priority is not None, visit.notes) == (refer, bool(refer), [])
    assert PATIENT_ID not in visit.model_dump_json()


def test_scans_of_unknown_eyes_count_but_are_joined_and_compared_with_nothing():
    healthy, blank = encode(PIXELS["healthy"]), encode(PIXELS["blank"])
    visit = octdr.visit([healthy, scan("healthy", "L"), blank], prior=[healthy])
    assert [(eye.laterality, eye.outcome, eye.change) for eye in visit.eyes] == [
        ("L", "no_dr", None),
        (None, "no_dr", None),
        (None, "ungradable", None),
    ]
    assert visit.refer is None
    assert codes(visit) == ["eye_unknown", "prior_unused", "patient_unconfirmed"]


def test_a_prior_of_the_other_eye_is_not_compared():
    visit = octdr.visit(scan("healthy", "R"), prior=scan("oedema", "L"))
    assert (visit.outcome, visit.eyes[0].change) == ("no_dr", None)
    assert codes(visit) == ["one_eye", "prior_unused"]


@pytest.mark.parametrize(
    "other",
    [
        {"PatientID": "another"},
        {"PatientBirthDate": "19990101"},
        {"PatientName": "Wholly^Different"},
        {"PatientID": None, "PatientName": "Testpatient^Twin"},
    ],
)
def test_files_of_different_patients_are_refused(other):
    with pytest.raises(DifferentPatientsError, match="`prior` 1") as raised:
        octdr.visit([encode(PIXELS["blank"]), scan("blank", "R")], [scan("blank", "R", **other)])
    assert PATIENT_ID not in str(raised.value)


def test_a_changed_surname_under_one_id_is_one_patient():
    visit = octdr.visit([scan("blank", "R"), scan("blank", "L", PatientName="MARRIED^SIMULATED")])
    assert visit.notes == []


def test_an_error_says_which_file():
    with pytest.raises(UnreadableFileError, match="`file` 2: This file is not an image"):
        octdr.visit([scan("blank", "R"), b"junk"])
    with pytest.raises(MissingFileError):
        octdr.visit([], prior=[scan("blank", "R")])
