from octdr.reporting.statements import SUBFIELD_CODES, groups
from octdr.result import Outcome
from tests.reporting.examinations import as_volume, examination

SUBFIELDS = set(SUBFIELD_CODES.values())


def codes(examined):
    return {name.code for group in groups(examined) for name, _ in group.statements}


def test_an_ungradable_scan_has_no_probability_referral_or_thickness():
    stated = codes(as_volume(examination(Outcome.UNGRADABLE, dicom=True)))
    assert {"problem", "111101"} <= stated
    assert not stated & {"dr_probability", "referral", *SUBFIELDS}


def test_micrometres_are_stated_only_when_the_pixel_size_is_known():
    assert "layer_thickness" in codes(examination(dicom=True))
    assert "layer_thickness" not in codes(examination())


def test_subfields_come_only_from_a_volume_that_covers_them():
    assert not codes(examination(dicom=True)) & SUBFIELDS
    assert SUBFIELDS - codes(as_volume(examination())) == {SUBFIELD_CODES["outer_inferior"]}
