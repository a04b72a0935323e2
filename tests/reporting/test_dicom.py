import io
from dataclasses import replace

import highdicom
import pytest
from pydicom import dcmread
from pydicom.config import disable_value_validation
from pydicom.uid import OphthalmicTomographyImageStorage

from octdr.errors import InputError
from octdr.reporting import dicom
from octdr.result import Outcome, Priority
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
from tests.reporting.tools import run


def read(examined):
    return highdicom.sr.srread(io.BytesIO(dicom.write_sr(examined, None)))


@pytest.mark.parametrize("outcome", Outcome)
def test_dcmtk_and_dicom3tools_accept_every_outcome(outcome, tmp_path):
    path = tmp_path / "report.dcm"
    path.write_bytes(dicom.write_sr(as_volume(examination(outcome, dicom=True)), None))
    dump = run("dsrdump", "+Pc", "+Pl", "+Pt", path, text=True)
    assert [line for line in dump.stderr.splitlines() if "VR checker" not in line] == []
    for text in ("TID 1500", f"({outcome},99OCTDR", MODEL.version, MODEL.intended_use, NOTE.advice):
        assert text in dump.stdout
    assert (PROBLEM.advice in dump.stdout) == (outcome is Outcome.UNGRADABLE)
    assert ("122742" in dump.stdout) == (outcome is Outcome.UNGRADABLE)
    verdict = run("dciodvfy", path, text=True).stderr
    assert "ComprehensiveSR" in verdict
    assert "Error" not in verdict


def test_it_is_a_new_unverified_series_in_the_same_study():
    examined = examination(dicom=True)
    source, report = examined.scan.source, read(examined)
    assert report.StudyInstanceUID == source.StudyInstanceUID
    assert report.SeriesInstanceUID != source.SeriesInstanceUID
    assert (report.VerificationFlag, report.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    assert [uids[2] for uids in report.get_evidence()] == [source.SOPInstanceUID]


def test_it_carries_the_figures_the_side_and_the_frame():
    examined = changed(
        as_volume(examination(dicom=True, NumberOfFrames=49)), scan={"laterality": "L"}
    )
    assessment, *layers, grid = read(examined).content.get_image_measurement_groups()
    assert {each.name.value: each.value for each in assessment.get_measurements()} == {
        "dr_probability": 0.93,
        "threshold": 0.41,
        "quality_score": 0.9,
    }
    assert assessment.finding_sites[0].laterality.value == "7771000"
    assert assessment.source_images[0].referenced_frame_numbers == [25]
    assert [layer.get_measurements()[1].value for layer in layers] == [
        layer.thickness_um for layer in examined.result.layers
    ]
    centre = grid.get_measurements()[0]
    assert (centre.name.value, centre.value, centre.unit.value) == ("57109-1", 301, "um")


def test_a_retry_has_the_same_uid():
    examined = examination(Outcome.UNGRADABLE, dicom=True)
    assert read(examined).SOPInstanceUID == read(changed(examined, id="again")).SOPInstanceUID


def test_a_viewer_prints_each_number_with_its_name(tmp_path):
    path = tmp_path / "report.dcm"
    path.write_bytes(dicom.write_sr(examination(dicom=True), None))
    page = run("dsr2html", path, text=True).stdout
    assert "<b>Referral threshold:</b>" in page


def report(subject=None, **tags):
    with disable_value_validation():
        examined = examination(Outcome.UNGRADABLE, dicom=True, **tags)
    return dcmread(io.BytesIO(dicom.write_sr(examined, subject)))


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


def test_an_id_from_another_file_of_the_visit_keeps_its_own_issuer():
    examined = visit(examination(dicom=True, PatientID="", IssuerOfPatientID="Clinic"))
    examined.eyes[1].scans[0].scan.source.update({"PatientID": "7", "IssuerOfPatientID": "HEYEX"})
    written = read(examined)
    assert (written.PatientID, written.IssuerOfPatientID) == ("7", "HEYEX")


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


@pytest.mark.parametrize("write", [dicom.write_sr, dicom.write_pdf])
def test_a_visit_may_have_a_private_sop_class_and_a_file_twice(write):
    examined = visit(examination(dicom=True, SOPClassUID="1.2.3"))
    examined.eyes[0].scans.append(examined.eyes[0].scans[0])
    elements = dcmread(io.BytesIO(write(examined, None))).iterall()
    cited = {each.value for each in elements if each.keyword == "ReferencedSOPClassUID"}
    assert cited == {"1.2.3", OphthalmicTomographyImageStorage}


def test_an_image_is_refused():
    with pytest.raises(InputError, match="needs a DICOM scan"):
        dicom.write_sr(examination(), "P-7")


def values(group):
    return [(each.name.value, each.value.value) for each in group.get_qualitative_evaluations()]


def test_it_carries_the_findings_the_priority_and_the_central_thickness():
    report = read(with_fluid(examination(dicom=True)))
    assessment, *_, fluid, hole = report.content.get_image_measurement_groups()
    assert {("priority", "high"), ("reason", "intraretinal_fluid")} <= set(values(assessment))
    assert assessment.get_measurements()[0].value == 494
    assert (fluid.finding_type.value, hole.finding_type.value) == (
        "intraretinal_fluid",
        "232006002",
    )
    assert values(fluid) == [("centre_involving", "373066001")]
    assert fluid.get_measurements()[0].value == 0.055
    assert report.SeriesDescription == "octdr (research): Signs of DR, high priority (R)"


def test_a_visit_leads_with_its_own_outcome_and_cites_both_eyes():
    report = read(visit(examination(Outcome.NO_DR, dicom=True), left=Outcome.DR))
    groups = report.content.get_image_measurement_groups()
    outcomes = [each for group in groups for each in values(group) if each[0] == "outcome"]
    assert outcomes == [("outcome", "dr")] == values(groups[0])[:1]
    assert len({group.tracking_uid for group in groups}) == len(groups)
    assert len(report.get_evidence()) == 2
    assert report.SeriesDescription.endswith("Signs of DR (R+L)")


@pytest.mark.parametrize("outcome", Outcome)
def test_an_incomplete_visit_says_so_whatever_its_outcome(outcome):
    right = examination(outcome, dicom=True)
    right = changed(right, priority=Priority.HIGH if right.result.refer else None)
    report = read(replace(visit(right), unexamined=1))
    assert report.SeriesDescription.endswith("(incomplete)")
    assert len(report.SeriesDescription) <= 64
    texts = [each.value for each in report.iterall() if each.keyword == "TextValue"]
    assert any("Not all scans were examined" in text for text in texts)


def test_every_container_keeps_its_items_apart():
    elements = read(visit()).iterall()
    assert {each.value for each in elements if each.keyword == "ContinuityOfContent"} == {
        "SEPARATE"
    }


def test_the_pdf_is_filed_whole_in_a_series_of_its_own(tmp_path):
    examined, path = visit(), tmp_path / "report.dcm"
    path.write_bytes(dicom.write_pdf(examined, None))
    verdict = run("dciodvfy", path, text=True).stderr
    assert "EncapsulatedPDF" in verdict
    assert "Error" not in verdict
    run("dcm2pdf", path, tmp_path / "report.pdf")
    assert b"Right eye: Signs of DR" in run("pdftotext", tmp_path / "report.pdf", "-").stdout
    filed, sr = dcmread(path), read(examined)
    assert (filed.StudyInstanceUID, filed.PatientName) == (sr.StudyInstanceUID, sr.PatientName)
    assert filed.SeriesInstanceUID != sr.SeriesInstanceUID
