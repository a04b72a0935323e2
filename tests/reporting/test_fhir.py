import json

import pytest
from fhir.resources.R4B.bundle import Bundle

from octdr.reporting import fhir
from octdr.result import Outcome
from tests.dicoms import BIRTH_DATE, PATIENT_ID
from tests.reporting.examinations import (
    MODEL,
    NOTE,
    PROBLEM,
    as_volume,
    changed,
    examination,
    visit,
    with_fluid,
)


def resources(examined, subject=None):
    bundle = Bundle.model_validate_json(fhir.write(examined, subject))
    return [entry.resource for entry in bundle.entry]


def components(observation):
    return {part.code.coding[0].code: part for part in observation.component}


@pytest.mark.parametrize("dicom", [False, True])
@pytest.mark.parametrize("outcome", Outcome)
def test_every_outcome_is_a_valid_preliminary_report_that_names_the_model(outcome, dicom):
    report, assessment, *_, device = resources(examination(outcome, dicom))
    assert (report.status, report.code.coding[0].code) == ("preliminary", "87674-8")
    assert report.conclusionCode[0].coding[0].code == outcome
    assert assessment.valueCodeableConcept.coding[0].code == outcome
    assert all(
        text in report.conclusion for text in (MODEL.version, MODEL.intended_use, NOTE.advice)
    )
    assert (PROBLEM.advice in report.conclusion) == (outcome is Outcome.UNGRADABLE)
    assert device.version[0].value == MODEL.version


def test_it_carries_the_figures():
    examined = as_volume(examination(dicom=True))
    _, assessment, nfl, *_, grid, _ = resources(examined)
    assert float(components(assessment)["dr_probability"].valueQuantity.value) == 0.93
    assert components(assessment)["grade"].valueString == "DR with macular oedema"
    thickness = components(nfl)["layer_thickness"].valueQuantity
    assert (float(thickness.value), thickness.code) == (
        examined.result.layers[0].thickness_um,
        "um",
    )
    assert components(grid)["57109-1"].valueQuantity.value == 301
    assert components(grid)["57111-7"].valueQuantity.value == 303


def test_every_reference_resolves_and_no_element_is_empty():
    text = fhir.write(as_volume(examination(dicom=True)), None).decode()
    entries = json.loads(text)["entry"]
    report, *observations, device = entries
    assert [each["reference"] for each in report["resource"]["result"]] == [
        each["fullUrl"] for each in observations
    ]
    assert {each["resource"]["device"]["reference"] for each in observations} == {device["fullUrl"]}
    assert len({entry["fullUrl"] for entry in entries}) == len(entries)
    assert not any(empty in text for empty in ("null", '""', "[]", "{}"))


@pytest.mark.parametrize(
    ("eye", "code"), [("R", "=24028007"), ("L", "=7771000"), (None, "5665001")]
)
def test_the_side_is_stated_only_if_known(eye, code):
    assessment = resources(changed(examination(), scan={"laterality": eye}))[1]
    assert assessment.bodySite.coding[0].code.endswith(code)


def test_it_names_the_patient_by_id_alone():
    examined = examination(dicom=True)
    assert {each.subject.identifier.value for each in resources(examined)[:-1]} == {PATIENT_ID}
    assert resources(examination(), 'P"7')[0].subject.identifier.value == 'P"7'
    assert resources(examination())[0].subject is None
    text = fhir.write(examined, None).decode()
    assert not any(private in text for private in ("Testpatient", BIRTH_DATE, "1961-11-07"))


def test_filing_it_again_replaces_it():
    examined = examination(dicom=True)
    first, again = (
        [entry["request"] for entry in json.loads(fhir.write(each, None))["entry"]]
        for each in (examined, changed(examined, id="request-2"))
    )
    assert first == again
    assert {request["method"] for request in first} == {"PUT"}


def test_it_carries_the_findings_and_the_central_thickness():
    _, assessment, *_, fluid, hole, _ = resources(with_fluid(examination()))
    assert components(assessment)["central_thickness"].valueQuantity.value == 494
    assert components(assessment)["priority"].valueCodeableConcept.coding[0].code == "high"
    assert components(fluid)["centre_involving"].valueCodeableConcept.text == "Yes"
    assert (hole.code.coding[0].system, hole.code.coding[0].code) == (
        "http://snomed.info/sct",
        "232006002",
    )


def test_a_visit_is_one_report_with_each_eye_and_its_change():
    report, *observations, _ = resources(visit())
    assert "Right eye: Signs of DR. Left eye: No signs of DR." in report.conclusion
    assert len({each.id for each in observations}) == len(report.result)

    def coded(code):
        return [each for each in observations if each.code.coding[0].code == code]

    eyes = [(e.bodySite.text, e.valueCodeableConcept.coding[0].code) for e in coded("eye_outcome")]
    assert eyes == [("Right retina", "dr"), ("Left retina", "no_dr")]
    (change,) = coded("change")
    assert components(change)["central_thickness_change"].valueQuantity.value == 215
