import pytest

from octdr.errors import DatasetError
from octdr.training.manifest import Diagnosis, Entry, read_manifest

CLEAN = "path,patient,diagnosis,grade\nscans/a.png,p1,no_dr,\nscans/b.png,p2,dr,mild_moderate\n"
AS_SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "letter case": CLEAN.replace("path,patient", "Path,PATIENT").replace("p1,no_dr", "P1,No DR"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "backslashes": CLEAN.replace("/", "\\"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes and spaces": CLEAN.replace("p1,", '"p1" , ').replace("no_dr", '"no_dr"'),
    "title": "sep=;\nOur scans;;;\n" + CLEAN.replace(",", ";"),
    "short row": CLEAN.replace("no_dr,", "no_dr"),
    "repeated row": CLEAN + "scans/a.png,p1,no_dr,\n",
    "typed grade": CLEAN.replace("mild_moderate", "Mild/moderate"),
}
BAD = {
    "no header row with the columns": CLEAN.replace("patient", "person"),
    "line 3: unknown diagnosis 'glaucoma'": CLEAN.replace(",dr,", ",glaucoma,"),
    "line 2: patient is empty": CLEAN.replace("p1", ""),
    "line 4: scans/a.png is listed earlier": CLEAN + "scans/a.png,p1,dr,\n",
    "line 2: more cells than columns": CLEAN.replace("a.png,p1,no_dr,", "a,b.png,p1,no_dr,x"),
    "two columns named patient": CLEAN.replace("grade", "Patient"),
    "line 2: a quote is not closed": CLEAN.replace("no_dr,", 'no_dr,"'),
    "line 4: a quote is not closed": CLEAN + 'c.png,p3,dr,"6 mm\nd.png,p4,dr,"9 mm\n',
    "line 4: patient is empty.* if '```' is not a scan": CLEAN + "```\n",
    "line 2: path is ''": CLEAN.replace("scans/a.png", ""),
    r"line 2: path is 'scans/a.png\\x00'": CLEAN.replace("a.png", "a.png\0"),
    "lists no scans": "path,patient,diagnosis\n",
}


def read(folder, text, encoding="utf-8"):
    (folder / "manifest.csv").write_bytes(text.encode(encoding))
    return read_manifest(folder / "manifest.csv")


@pytest.mark.parametrize("text", [CLEAN, *AS_SAVED.values()], ids=["clean", *AS_SAVED])
def test_a_manifest_reads_alike_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == [
        Entry(tmp_path / "scans/a.png", "p1", Diagnosis.NO_DR),
        Entry(tmp_path / "scans/b.png", "p2", Diagnosis.DR, grade="mild_moderate"),
    ]


@pytest.mark.parametrize(
    "typed", ["ZOË\xa01", "Zoe\u0308 1", "Zoë  1", "Zoë \uff11", "\u200bZoë 1", "Zoë 1\0"]
)
def test_names_that_look_alike_are_one_patient_and_one_site(tmp_path, typed):
    rows = f"path,diagnosis,patient,site\na.png,dr,Zoë 1,Zoë 1\nb.png,dr,{typed},{typed}\n"
    assert [(e.patient, e.site) for e in read(tmp_path, rows)] == [("zoë 1", "zoë 1")] * 2


@pytest.mark.parametrize("cell", ["NA", "#N/A", "nan"])
def test_a_programs_word_for_an_empty_cell_is_no_grade(tmp_path, cell):
    assert read(tmp_path, CLEAN.replace("mild_moderate", cell))[1].grade == ""


@pytest.mark.parametrize("message", BAD)
def test_a_bad_manifest_is_refused_with_its_cause(tmp_path, message):
    with pytest.raises(DatasetError, match=message):
        read(tmp_path, BAD[message])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_not_guessed(tmp_path, encoding):
    with pytest.raises(DatasetError, match="CSV UTF-8"):
        read(tmp_path, CLEAN.replace("p1", "José"), encoding)
