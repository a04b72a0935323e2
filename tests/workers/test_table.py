from pathlib import Path

import pytest

from octdr.errors import UnreadableFileError
from octdr.options import Include, Options
from octdr.result import Finding, FindingCode, Subfields, ThicknessMap
from octdr.service.openapi import DR, UNGRADABLE
from octdr.workers.jobs import Answer
from octdr.workers.table import TABULAR, columns, flat_row, json_line
from tests.scans import simulated_png

PATH = Path("a.png")


def answer(result, **changes):
    return Answer(result.model_copy(update=changes).model_dump_json().encode(), b"")


def test_a_json_line_is_the_response_plus_the_path():
    assert json_line(PATH, answer(DR)) == {"path": "a.png", **DR.model_dump(mode="json")}


def test_every_column_is_filled_by_a_result_or_an_error(pipeline):
    unscaled, result = (
        pipeline.diagnose(simulated_png(), Options(include={Include.MARKERS}, **scale))
        for scale in ({}, {"axial_um": 4, "lateral_um": 12})
    )
    grid = Subfields(**{name: 300 + n for n, name in enumerate(Subfields.model_fields)})
    etdrs = dict.fromkeys(["retina", *result.markers], grid)
    mapped = ThicknessMap(column_um=1, row_um=1, fovea=(0, 0), maps={}, etdrs=etdrs)
    findings = [Finding(code=code, centre_involving=True, frames=[0]) for code in FindingCode]
    row = flat_row(PATH, answer(result, thickness_map=mapped, findings=findings))
    in_pixels, error = flat_row(PATH, answer(unscaled)), flat_row(PATH, UnreadableFileError("bad"))
    assert sorted(row | in_pixels | error) == sorted(columns(TABULAR))
    assert row["INL_thickness_p50_um"] == pytest.approx(4 * in_pixels["INL_thickness_p50_px"], 0.01)
    assert in_pixels.keys().isdisjoint(["INL_thickness_p50_um", "INL_tortuosity_lower_p10_per_mm"])
    assert (row["retina_etdrs_centre_um"], row["GCL_etdrs_inner_nasal_um"]) == (300, 302)
    assert row["INL_thickness_p50_um"] == result.markers["INL"]["thickness"][4]
    assert row["INL_tortuosity_lower_p10_per_mm"] == result.markers["INL"]["tortuosity"][9]
    assert row["INL_glcm_contrast"] == result.markers["INL"]["reflectivity"][9]


def test_a_finding_is_present_absent_or_unknown():
    fluid = Finding(code="subretinal_fluid", centre_involving=False, frames=[0], area_px=70)
    row = flat_row(PATH, answer(DR, findings=[fluid]))
    assert (row["findings"], row["subretinal_fluid_area_px"]) == ("subretinal_fluid", 70)
    assert (row["subretinal_fluid"], row["intraretinal_fluid"]) == (True, False)
    assert "intraretinal_fluid" not in flat_row(PATH, answer(UNGRADABLE))
