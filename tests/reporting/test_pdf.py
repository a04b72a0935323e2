import re

import pytest

from octdr.reporting import pdf, wording
from octdr.result import Outcome, QualityIssue
from tests.dicoms import PATIENT_ID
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


def only_page(examined, subject=None, *options):
    extracted = run("pdftotext", *options, "-", "-", input=pdf.write(examined, subject))
    assert extracted.stderr == b""
    text = extracted.stdout.decode()
    assert text.count("\f") == 1 or "-bbox" in options
    return " ".join(text.split())


@pytest.mark.parametrize("outcome", Outcome)
def test_every_outcome_is_one_page_with_the_patient_and_the_model(outcome):
    text = only_page(examination(outcome, dicom=True))
    verdict = wording.VERDICTS[outcome]
    for expected in (verdict.headline, verdict.meaning, NOTE.advice, PATIENT_ID, "2024-01-02"):
        assert expected in text
    assert f"{MODEL.version}. {MODEL.intended_use}" in text
    assert (PROBLEM.advice in text) == ("%" not in text) == (outcome is Outcome.UNGRADABLE)


def test_the_table_gives_each_layers_figures():
    examined = examination(dicom=True)
    um = examined.result.layers[0].thickness_um
    assert f"Nerve fibre layer {um:.1f} 2% 98% 50% 25% 75%" in only_page(examined, None, "-layout")


@pytest.mark.parametrize(("eye", "nasal_is_right"), [("R", True), ("L", False)])
def test_the_grid_puts_the_nasal_side_toward_the_nose(eye, nasal_is_right):
    boxes = only_page(changed(as_volume(examination()), scan={"laterality": eye}), None, "-bbox")
    nasal, temporal = (
        float(re.search(rf'xMin="([\d.]+)"[^>]*>{um}<', boxes)[1]) for um in (303, 305)
    )
    assert (nasal > temporal) == nasal_is_right


@pytest.mark.parametrize(
    ("subject", "shown"),
    [
        *((same, same) for same in ("<b>a&amp;</i>", "Zoë (1", "Łódź-7", "Жуків-7", "Ωμέγα-7")),
        *((same, same) for same in ("山田-7", "张伟", "陳偉", "김민준", "やまだ", "ﾔﾏﾀﾞ")),
        ("\u0e017", "\\u0e017"),
    ],
)
def test_a_subject_stays_text(subject, shown):
    assert shown in only_page(examination(), subject)


def test_an_id_whose_font_is_not_embedded_is_said_to_need_one():
    assert "Korean fonts" in only_page(examination(), "山7")
    assert "Korean fonts" not in only_page(examination(), "Łódź-7")


def test_much_advice_still_fits_one_page():
    examined = as_volume(examination(dicom=True))
    notes = [QualityIssue(code="note", advice=f"{'Advice. ' * 30}End {i}.") for i in range(15)]
    quality = examined.result.quality.model_copy(update={"notes": notes})
    text = only_page(changed(examined, quality=quality))
    assert "End 14." in text
    assert MODEL.intended_use in text


def test_the_verdict_and_the_findings_come_before_the_layers():
    text = only_page(with_fluid(as_volume(examination())))
    expected = [
        "Refer, high priority",
        "Referred for intraretinal fluid; layers",
        "494 µm, above normal",
        "Intraretinal fluid, centre-involving, 0.055 mm², on 1 of 49 frames",
        "Nerve fibre layer",
    ]
    assert sorted(expected, key=text.index) == expected
    assert re.findall(r"\d+[▲▼]", text) == ["306▲"]


def test_a_visit_has_both_eyes_on_its_first_page_and_then_a_page_a_scan():
    text = run("pdftotext", "-layout", "-", "-", input=pdf.write(visit(), None)).stdout.decode()
    first, *others = (" ".join(page.split()) for page in text.split("\f")[:-1])
    assert "Right eye: Signs of DR Left eye: No signs of DR" in first
    for expected in ("Change since 2023-05-06", "+215 µm, beyond", "New: intraretinal fluid"):
        assert expected in first
    assert [PATIENT_ID in page for page in others] == [True, True]
