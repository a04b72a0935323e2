from octdr.reporting import codes
from octdr.reporting.statements import groups
from octdr.result import Outcome
from tests.reporting.examinations import as_volume, examination


def names(examined):
    return {name for group in groups(examined) for name, _ in group.statements}


def test_an_ungradable_scan_has_no_probability_referral_or_thickness():
    stated = names(as_volume(examination(Outcome.UNGRADABLE, dicom=True)))
    assert {codes.PROBLEM, codes.IMAGE_QUALITY} <= stated
    assert not stated & {codes.DR_PROBABILITY, codes.REFERRAL, *codes.SUBFIELDS.values()}


def test_micrometres_are_stated_only_when_the_pixel_size_is_known():
    assert codes.LAYER_THICKNESS in names(examination(dicom=True))
    assert codes.LAYER_THICKNESS not in names(examination())


def test_subfields_come_only_from_a_volume_that_covers_them():
    subfields = set(codes.SUBFIELDS.values())
    assert not names(examination(dicom=True)) & subfields
    assert subfields - names(as_volume(examination())) == {codes.SUBFIELDS["outer_inferior"]}
