import json
import subprocess

import pytest

import octdr
from octdr.simulation import Condition, simulate
from tests.dicoms import PATIENT_ID, opt_dicom
from tests.server import OCTDR, environment

WELL, ILL = simulate().pixels, simulate(0, Condition.OEDEMA).pixels
RIGHT, LEFT, EARLIER = opt_dicom(ILL, "R"), opt_dicom(WELL, "L"), opt_dicom(WELL, "R")


def verdicts(visit):
    return visit["outcome"], [(eye["laterality"], eye["outcome"]) for eye in visit["eyes"]]


def test_the_route_gives_the_librarys_answer_whatever_the_fields_order(client, server):
    files = [("file", LEFT), ("prior", EARLIER), ("prior", ("", b"")), ("file", RIGHT)]
    response = client.post("/visit", files=files, headers={"X-Request-ID": "both eyes"})
    visit, expected = response.json(), octdr.visit([LEFT, RIGHT], [EARLIER]).model_dump(mode="json")
    assert verdicts(visit) == ("dr", [("R", "dr"), ("L", "no_dr")])
    assert [eye["change"] for eye in visit["eyes"]] == [eye["change"] for eye in expected["eyes"]]
    assert visit["eyes"][0]["change"]["central_thickness_um"] > 0
    assert (visit["id"], response.headers["X-Outcome"]) == ("both eyes", "dr")
    assert PATIENT_ID not in response.text + json.dumps(server.logged("both eyes"))


@pytest.mark.parametrize(("scan", "refer"), [(LEFT, None), (RIGHT, True)], ids=["well", "ill"])
def test_a_visit_with_a_scan_left_out_is_never_all_clear(client, scan, refer):
    visit = client.post("/visit?unexamined=1", files={"file": scan}).json()
    assert (visit["refer"], visit["notes"][0]["code"]) == (refer, "scans_unexamined")


@pytest.mark.parametrize(
    ("path", "files", "code"),
    [
        ("/visit", [("prior", LEFT)], "missing_file"),
        ("/visit", [("file", LEFT), ("file", b"")], "unreadable_file"),
        (
            "/visit",
            [("file", LEFT), ("file", opt_dicom(WELL, PatientID="2"))],
            "different_patients",
        ),
        ("/visit", [("file", b"x")] * 17, "too_large"),
        ("/diagnose", [("file", LEFT), ("prior", LEFT)], "missing_file"),
    ],
    ids=["only a prior", "an empty file", "two patients", "17 files", "a prior elsewhere"],
)
def test_refusals(client, path, files, code):
    assert client.post(path, files=files).json()["code"] == code


def test_the_command_prints_a_summary_writes_a_report_and_overwrites_nothing(tmp_path):
    for name, data in {"right": RIGHT, "left": LEFT, "earlier": EARLIER}.items():
        (tmp_path / name).write_bytes(data)
    command = [OCTDR, "visit", "right", "left", "--prior", "earlier", "--out", "visit.json"]
    first, again = (
        subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
        for _ in range(2)
    )
    for words in "Right eye: dr (refer", "Left eye: no_dr", "beyond the repeatability", "new: ":
        assert words in first.stdout
    visit = json.loads((tmp_path / "visit.json").read_text())
    assert verdicts(visit) == ("dr", [("R", "dr"), ("L", "no_dr")])
    assert (first.returncode, again.returncode) == (0, 2)


def test_each_image_can_have_its_own_eye_and_pixel_size(client, png):
    files = [("file", png), ("file", png), ("prior", png)]
    stated = {"file.1.laterality": "L", "file.2.laterality": "R", "prior.1.laterality": "R"}
    visit = client.post("/visit", files=files, data=stated | {"file.2.axial_um": "3.9"}).json()
    found = [
        (e["laterality"], e["scans"][0]["scan"]["axial_um"], bool(e["change"]))
        for e in visit["eyes"]
    ]
    assert found == [("R", 3.9, True), ("L", None, False)]
    for wrong in ({"file.3.laterality": "L"}, {"file.1.laterality": "both"}):
        assert client.post("/visit", files=files, data=wrong).json()["code"] == "invalid_parameter"


def test_everything_can_be_stated_of_every_file(client, png):
    facts = {"laterality": "R", "axial_um": "3.9", "lateral_um": "11.7"}
    stated = {f"file.{n}.{name}": fact for n in range(1, 17) for name, fact in facts.items()}
    visit = client.post("/visit", files=[("file", png)] * 16, data=stated).json()
    assert [len(eye["scans"]) for eye in visit["eyes"]] == [16]
