from functools import cache

import numpy as np
import pytest
from PIL import Image

from octdr.pipeline.change import compare
from octdr.simulation import Condition, Scanner, random_eye, scan_eye, simulate
from octdr.simulation.disease import small_cysts
from octdr.simulation.volume import Oedema, Volume
from tests.dicoms import opt_dicom, to_bytes
from tests.scans import encode
from tests.volumes import frames_of, volume_dataset

FLUID = "intraretinal_fluid"
HEALTHY, CENTRAL = Volume(), Volume(oedema=Oedema())
SUPERIOR = Volume(oedema=Oedema(centre_um=(0, -1900), radius_um=900))


@pytest.fixture(scope="module")
def cube(pipeline):
    return cache(lambda volume: pipeline.examine(to_bytes(volume_dataset(volume))))


@pytest.fixture(scope="module")
def line(pipeline):
    """A volume's foveal frame, as a scan of its own."""

    def examine(volume, **attributes):
        frame = volume.scan(round(volume.foveal_frame))
        stated = {"axial_um": frame.axial_um, "lateral_um": frame.lateral_um} | attributes
        return pipeline.examine(opt_dicom(frame.pixels, **stated))

    return cache(examine)


def codes(change):
    return [note.code for note in change.notes]


def test_an_unchanged_eye_aimed_differently_is_within_repeatability(cube):
    change = compare([cube(Volume(fovea_um=(130, -90)))], [cube(HEALTHY)])
    assert (change.basis, change.within_repeatability, change.notes) == ("subfield", True, [])
    assert all(change.etdrs_within_repeatability.values())
    assert change.new_findings == change.resolved_findings == change.uncompared_findings == []


def test_a_change_is_todays_less_the_earlier_and_lies_where_the_oedema_does(cube):
    worse, better = (
        compare([cube(SUPERIOR)], [cube(HEALTHY)]),
        compare([cube(HEALTHY)], [cube(SUPERIOR)]),
    )
    assert worse.etdrs.outer_superior == -better.etdrs.outer_superior > 15
    beyond = {name for name, within in worse.etdrs_within_repeatability.items() if not within}
    assert {"outer_superior"} <= beyond <= {"outer_superior", "inner_superior"}
    assert FLUID in worse.new_findings
    assert FLUID in better.resolved_findings


def test_a_line_is_compared_with_a_volumes_line_and_not_with_its_subfield(cube, line):
    change = compare([line(HEALTHY)], [cube(HEALTHY)])
    assert (change.basis, change.etdrs, change.within_repeatability) == ("line", None, True)
    subfield, millimetre = (x.result.central_thickness_um for x in (cube(HEALTHY), line(HEALTHY)))
    assert abs(change.central_thickness_um) < (subfield - millimetre) / 4


def test_two_lines_show_central_oedema_come_and_go(pipeline):
    well, ill = (
        pipeline.examine(opt_dicom(simulate(0, condition).pixels))
        for condition in (Condition.HEALTHY, Condition.OEDEMA)
    )
    worse = compare([ill], [well])
    assert worse.central_thickness_um == pytest.approx(
        ill.result.central_thickness_um - well.result.central_thickness_um, abs=0.11
    )
    assert worse.within_repeatability is False
    assert FLUID in worse.new_findings
    assert FLUID in compare([well], [ill]).resolved_findings


def test_a_change_between_two_lines_through_oedema_comes_with_a_warning(line):
    before, after = (line(Volume(oedema=Oedema(height_um=um))) for um in (150, 250))
    assert codes(compare([after], [before])) == ["line_through_oedema"]
    assert codes(compare([after], [after])) == []


@pytest.mark.parametrize("earlier", [SUPERIOR, CENTRAL])
def test_one_line_cannot_show_that_a_volumes_oedema_has_gone(earlier, cube, line):
    change = compare([line(HEALTHY)], [cube(earlier)])
    assert FLUID in change.uncompared_findings
    assert not change.resolved_findings


def test_a_finding_is_new_only_where_the_earlier_line_looked(cube, line):
    assert FLUID in compare([cube(CENTRAL)], [line(HEALTHY)]).new_findings
    assert FLUID in compare([cube(SUPERIOR)], [line(HEALTHY)]).uncompared_findings


def test_nothing_resolves_behind_a_blink_or_in_an_ungradable_scan(pipeline, cube):
    blinked = frames_of(HEALTHY).copy()
    blinked[2:8] = 0
    for frames in blinked, np.zeros_like(blinked):
        today = pipeline.examine(to_bytes(volume_dataset(HEALTHY, frames)))
        change = compare([today], [cube(SUPERIOR)])
        assert (change.resolved_findings, FLUID in change.uncompared_findings) == ([], True)


def test_nothing_resolves_under_a_label(pipeline):
    rng = np.random.default_rng(3)
    ill = scan_eye(random_eye(rng), Scanner(), rng, edits=[small_cysts])
    rows, columns = np.nonzero(ill.lesions)
    labelled = np.dstack([ill.pixels] * 3)
    labelled[rows.min() - 6 : rows.max() + 6, columns.min() - 6 : columns.max() + 6] = (0, 0, 255)
    rest = {"save_all": True, "append_images": [Image.fromarray(simulate(0).pixels)] * 3}
    today, earlier = (
        pipeline.examine(encode(first, "TIFF", **rest)) for first in (labelled, ill.pixels)
    )
    change = compare([today], [earlier])
    assert (change.resolved_findings, FLUID in change.uncompared_findings) == ([], True)


def test_thickness_needs_a_stated_pixel_size(line):
    change = compare([line(HEALTHY)], [line(HEALTHY, axial_um=0)])
    assert (change.central_thickness_um, codes(change)) == (None, ["no_thickness_change"])


def test_the_latest_priors_are_compared_and_a_swap_is_noted(line):
    old, recent = line(CENTRAL, AcquisitionDateTime="20200101"), line(HEALTHY)
    change = compare([recent], [old, recent])
    assert (change.central_thickness_um, codes(change)) == (0, ["older_priors_unused"])
    assert codes(compare([old], [recent])) == ["prior_is_later"]
