import csv
import json
import shutil
import signal
import subprocess

import psutil
import pytest
from pydicom.data import get_testdata_file

import octdr
from octdr.cli import terminal
from octdr.options import Options
from octdr.simulation import Condition
from octdr.simulation.volume import Volume
from tests.scans import simulated_png
from tests.server import OCTDR, environment, has_ended, wait_for
from tests.volumes import series_files, split, volume_dataset

PNG, OEDEMA = simulated_png(), simulated_png(Condition.OEDEMA)


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "archive/left").mkdir(parents=True)
    (tmp_path / "archive/left/scan.png").write_bytes(PNG)
    return tmp_path / "archive"


def diagnose(*arguments):
    command = [OCTDR, "diagnose", *arguments]
    run = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert "Traceback" not in run.stderr
    return run


def test_a_json_line_is_the_librarys_result_or_the_error(archive, pipeline):
    (archive / "bad.png").write_text("bad")
    run = diagnose("archive", "gone.png", "--json", "--laterality", "L", "--include", "markers")
    bad, good, gone = map(json.loads, run.stdout.splitlines())
    expected = pipeline.diagnose(PNG, Options(laterality="L", include={"markers"}), good["id"])
    assert good == {"path": "archive/left/scan.png", **expected.model_dump(mode="json")}
    assert (bad["path"], bad["code"]) == ("archive/bad.png", "unreadable_file")
    assert (gone["path"], gone["code"]) == ("gone.png", "file_access")
    assert run.returncode == 1


def test_the_table_shows_names_as_text_and_reports_mirror_the_folders(archive, pipeline):
    (archive / "[red]\x1b[2J.png").write_bytes(PNG)
    run = diagnose("archive", "--format", "pdf", "--out", "archive/reports")
    rows = [row.split() for row in run.stdout.splitlines()[1:] if not row.startswith(" ")]
    assert [row[-1] for row in rows] == [r"archive/[red]\x1b[2J.png", "archive/left/scan.png"]
    assert {row[0] for row in rows} == {pipeline.diagnose(PNG).outcome}
    assert (archive / "reports/left/scan.png.pdf").read_bytes().startswith(b"%PDF")
    assert run.returncode == 0


def test_the_table_shows_priority_and_findings(archive, pipeline):
    (archive / "left/scan.png").write_bytes(OEDEMA)
    heading, row, findings, *_ = diagnose("archive").stdout.splitlines()
    expected = pipeline.diagnose(OEDEMA)
    assert dict(zip(heading.split(), row.split(), strict=True))["PRIORITY"] == expected.priority
    assert findings.startswith(f"    findings: {expected.findings[0].code}")


def test_a_dicom_that_is_no_scan_is_skipped_unless_it_was_named(archive):
    for path in archive / "plan.dcm", archive.parent / "named.dcm":
        shutil.copy(get_testdata_file("rtplan.dcm", download=False), path)
    run = diagnose("archive", "named.dcm", "--json")
    lines = [json.loads(line) for line in run.stdout.splitlines()]
    assert [line.get("code") for line in lines] == [None, "not_a_scan"]
    assert "1 skipped" in run.stderr


def test_paperwork_is_skipped_but_not_what_is_or_may_hold_a_scan(archive):
    for name in "manifest.csv", "NOTES.TXT", "Thumbs.db":
        (archive / name).write_text("path,patient\n")
    (archive / "misnamed.txt").write_bytes(PNG)
    run = diagnose("archive")
    assert "misnamed.txt" in run.stdout
    assert (run.returncode, "3 skipped" in run.stderr) == (0, True)

    for name, content in {"IM1": b"", "printout.pdf": b"%PDF", "raw.img": b"\1\2"}.items():
        (archive / name).write_bytes(content)
    assert "4 failed" in diagnose("archive/manifest.csv", "archive").stderr


def test_resuming_writes_the_reports_that_are_missing_and_changes_no_row(archive):
    (archive / "bad.png").write_text("bad")
    results, arguments = archive.parent / "results.csv", ["archive", "--results", "results.csv"]
    diagnose(*arguments)
    rows = results.read_bytes()
    assert "1 done earlier" in diagnose(*arguments, "--format", "fhir", "--out", "out").stderr
    assert [path.name for path in archive.parent.glob("out/*/*")] == ["scan.png.fhir.json"]
    assert "2 done earlier" in diagnose(*arguments, "--format", "fhir", "--out", "out").stderr
    assert diagnose(*arguments, "--format", "dicom-sr", "--out", "out").returncode == 1
    assert results.read_bytes() == rows


def test_a_report_is_never_replaced_by_that_of_another_scan_with_its_name(archive):
    shutil.copytree(archive / "left", archive / "right")
    report, options = archive.parent / "out/scan.png.json", ["--format", "json", "--out", "out"]
    assert diagnose("archive/left", *options).returncode == 0
    first = report.read_bytes()
    refused = diagnose("archive/right", *options)
    assert (refused.returncode, report.read_bytes()) == (1, first)
    assert "archive/right/scan.png" in refused.stderr
    assert diagnose("archive/left/scan.png", *options).returncode == 0

    report.unlink()
    assert diagnose("archive/right", *options).returncode == 0
    assert diagnose("archive/left", *options).returncode == 1


def test_a_changed_scan_gets_a_new_row_and_a_new_report(archive):
    arguments, reports = ["archive", "--results", "results.csv"], ["--format=json", "--out=out"]
    diagnose(*arguments, *reports)
    (archive / "left/scan.png").write_bytes(OEDEMA)
    assert "1 of a file that has changed" in diagnose(*arguments).stderr
    (row,) = csv.DictReader((archive.parent / "results.csv").read_text().splitlines())
    assert row["refer"] == "True"
    diagnose(*arguments, *reports)
    assert json.loads((archive.parent / "out/left/scan.png.json").read_text())["refer"]


def test_a_part_that_a_table_cannot_hold_is_not_dropped_silently(archive):
    run = diagnose("archive", "--results", "results.csv", "--include", "markers,boundaries")
    assert "no place for boundaries." in run.stderr
    (row,) = csv.DictReader((archive.parent / "results.csv").read_text().splitlines())
    assert float(row["ONL_thickness_p50_px"]) > float(row["ELM_thickness_p50_px"]) > 0


def test_progress_is_logged_on_the_way_and_the_total_once(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "LOGGED_PROGRESS_S", -1)
    with terminal.Terminal(total=2, resumed=0, json=False, table=True) as shown:
        shown.count("no_dr")
        shown.count("dr")
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["1 of 2 files: 1 no_dr.", "2 of 2 files: 1 no_dr, 1 dr."]


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes(archive, interruption):
    for number in range(59):
        (archive / f"{number}.png").write_bytes(PNG)
    results, arguments = archive / "results.csv", ["archive", "--results", "archive/results.csv"]
    # A background shell passes SIGINT on as ignored, which a terminal does not.
    command = ["env", "--default-signal=INT", OCTDR, "diagnose", *arguments]
    with subprocess.Popen(command, env=environment()) as first:
        wait_for(lambda: results.exists() and results.read_text().count("\n") > 2)
        workers = psutil.Process(first.pid).children()
        first.send_signal(interruption)
    assert wait_for(lambda: all(map(has_ended, workers)))
    earlier = results.read_text()
    assert earlier.count("\n") < 60

    second = diagnose(*arguments)
    paths = [row["path"] for row in csv.DictReader(results.read_text().splitlines())]
    assert len(paths) == len(set(paths)) == 60
    assert results.read_text().startswith(earlier)
    assert "done earlier" in second.stderr
    assert second.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("--out results.csv", "--results"),
        ("--format pdf --out archive", "its own folder"),
        ("--format doc --out reports", "dicom-sr"),
        ("--results results.xlsx", ".csv"),
        ("--laterality right", "'R' or 'L'"),
    ],
)
def test_bad_options_say_what_to_do(arguments, advice):
    run = diagnose("archive", *arguments.split())
    assert run.returncode != 0
    assert advice in run.stderr


def test_a_folder_of_single_frames_is_diagnosed_once_as_a_volume(tmp_path):
    for name, data in series_files(split(volume_dataset(Volume(frames=3)))).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (line,) = map(json.loads, diagnose("DICOM", "--json").stdout.splitlines())
    assert (line["path"], line["scan"]["frames"]) == ("DICOM", 3)
    assert line["dr_probability"] == pytest.approx(octdr.diagnose("DICOM").dr_probability)
