import csv
import json
import shutil
from pathlib import Path

import pytest

from octdr.errors import FileAccessError, OutputError, UnreadableFileError, WorkerLostError
from octdr.options import Options
from octdr.result import Result
from octdr.service.openapi import DR, UNGRADABLE
from octdr.workers.archive import Item, list_items
from octdr.workers.jobs import Answer
from octdr.workers.outputs import open_results

RELEASE = Path(__file__).parents[1] / "released"
RELEASED_PATHS = ['scans/bad, "quoted".png', "scans/blank.png", "scans/healthy.png"]
AWKWARD = ["=1+1.png", 'a "quote", a\nline and\r\nmore', "Zoë", "latin-\udce9"]
REPLIES = {
    "dr": Answer(DR.model_dump_json().encode(), b""),
    "ungradable": Answer(UNGRADABLE.model_dump_json().encode(), b""),
    "bad": UnreadableFileError("bad"),
    "unlucky": WorkerLostError(),
}


@pytest.fixture(params=["results.csv", "results.jsonl"])
def results(tmp_path, monkeypatch, request):
    (tmp_path / "clinic").mkdir()
    monkeypatch.chdir(tmp_path / "clinic")
    return tmp_path / request.param


def scans(content, *paths):
    """Each file's content names the reply that it gets."""
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def run(results, *paths, model=DR.model.sha256, **options):
    """The open file, and the paths that had to be diagnosed."""
    items = list_items(list(map(Path, paths or ["scans"])))
    with open_results(results, items, model, Options(**options)) as file:
        due = [item for item in items if item not in file.done]
        for item in due:
            file.add(item, REPLIES[item.path.read_text()] if item.sha256 else FileAccessError(""))
    return file, [str(item.path) for item in due]


def rows(results):
    with results.open(newline="") as file:
        return list(csv.DictReader(file) if results.suffix == ".csv" else map(json.loads, file))


def outcomes(results):
    return [row.get("outcome") or row["code"] for row in rows(results)]


def test_a_run_cut_off_anywhere_resumes_to_the_same_file(results):
    scans("bad", *AWKWARD)
    run(results, *AWKWARD)
    whole = results.read_bytes()
    for length in [*range(0, len(whole), 23), *range(len(whole) - 70, len(whole) + 1)]:
        results.write_bytes(whole[:length])
        run(results, *AWKWARD)
        assert results.read_bytes() == whole


def test_two_folders_with_the_same_paths_each_keep_their_row(results, monkeypatch):
    for folder, content in ("first", "ungradable"), ("second", "dr"), ("third", "dr"):
        scans(content, results.parent / folder / "scans/1.jpg")
        monkeypatch.chdir(results.parent / folder)
        assert (run(results)[1], run(results)[1]) == (["scans/1.jpg"], [])
    assert outcomes(results) == ["ungradable", "dr", "dr"]


def test_an_archive_that_has_moved_is_not_done_again(results, monkeypatch):
    scans("dr", "scans/1.jpg")
    run(results)
    monkeypatch.chdir(Path.cwd().rename(results.parent / "moved"))
    assert run(results)[1] == []
    assert [row["absolute_path"] for row in rows(results)] == [str(Path("scans/1.jpg").absolute())]


def test_a_changed_file_is_done_again_and_its_old_result_is_kept_aside(results):
    scans("bad", "scans/half-copied.jpg")
    scans("ungradable", "scans/overwritten.jpg", "scans/same.jpg")
    run(results)
    before = results.read_bytes()
    scans("dr", "scans/half-copied.jpg", "scans/overwritten.jpg")
    file, due = run(results)
    assert due == ["scans/half-copied.jpg", "scans/overwritten.jpg"]
    assert outcomes(results) == ["ungradable", "dr", "dr"]
    assert file.backup.read_bytes() == before
    assert run(results)[0].backup is None


def test_a_frames_own_row_gives_way_to_its_volumes(results):
    scans("ungradable", "scans/1.dcm")
    run(results)
    volume = Item(Path("scans"), Path("scans"), False, (Path("scans/1.dcm"), Path("scans/2.dcm")))
    scans("dr", "scans/2.dcm")
    with open_results(results, [volume], DR.model.sha256, Options()) as file:
        file.add(volume, REPLIES["dr"])
    assert (outcomes(results), outcomes(file.backup)) == (["dr"], ["ungradable"])


@pytest.mark.parametrize("change", [{"model": "new"}, {"axial_um": 2}, {"include": {"markers"}}])
def test_another_model_or_other_options_replace_rows_and_count_those_left(results, change):
    scans("dr", "scans/1.jpg", "other/1.jpg", "other/2.jpg")
    run(results, "scans", "other")
    file, due = run(results, **change)
    assert (due, file.replaced.total(), file.unlike) == (["scans/1.jpg"], 1, 2)
    assert run(results, **change)[1] == []
    assert outcomes(results) == ["dr"] * 3


def test_only_errors_that_may_pass_are_tried_again(results):
    scans("unlucky", "scans/unlucky", "other/unlucky")
    scans("bad", "scans/bad")
    run(results, "other", "scans")
    assert run(results)[1] == ["scans/unlucky"]
    assert outcomes(results) == ["worker_lost", "unreadable_file", "worker_lost"]


def test_a_result_outlives_its_file(results):
    scans("dr", "1.jpg")
    run(results, "1.jpg")
    Path("1.jpg").unlink()
    run(results, "1.jpg")
    run(results, "1.jpg")
    assert outcomes(results) == ["dr", "file_access"]


@pytest.mark.parametrize("damage", ['"scans"/3.jpg"', '"scans/3.jpg', '"scans/3.jpg",1'])
@pytest.mark.parametrize("count", [5, 80])
def test_a_damaged_row_stops_the_run_and_is_named(results, damage, count):
    paths = [f"scans/{n}.jpg" for n in range(count)]
    scans("dr", *paths)
    run(results, *paths)
    damaged = results.read_bytes().replace(b'"scans/3.jpg"', damage.encode())
    results.write_bytes(damaged)
    with pytest.raises(OutputError, match=f"Line {5 if results.suffix == '.csv' else 4} of"):
        run(results)
    assert results.read_bytes() == damaged


@pytest.mark.parametrize("results", ["results.csv"], indirect=True)
def test_a_file_saved_by_a_spreadsheet_resumes_and_keeps_its_remarks(results):
    scans("dr", "scans/1.jpg", "scans/2.jpg")
    run(results)
    edited = [{"seen, by": "Zoë", **row, "refer": "TRUE"} for row in rows(results)]
    with results.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([edited[0], *(row.values() for row in edited), []])
    assert run(results)[1] == []
    assert rows(results) == edited


@pytest.mark.parametrize("results", ["results.csv"], indirect=True)
@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_no_text_starts_a_formula(results, text):
    result = DR.model_copy(update={"scan": DR.scan.model_copy(update={"study_uid": text})})
    (item,) = list_items([Path(text)])
    with open_results(results, [], "", Options()) as file:
        file.add(item, Answer(result.model_dump_json().encode(), b""))
        file.add(item, UnreadableFileError(text))
    good, bad = rows(results)
    assert (good["path"], good["study_uid"], bad["detail"]) == (f"./{text}", f"'{text}", f"'{text}")


def test_the_releases_files_open_whole_and_resume(results):
    """Both were written by release 0.1.0, from simulated scans."""
    stored = rows(shutil.copy(RELEASE / results.name, results))
    scans("dr", "new/1.jpg")
    assert run(results, "new")[1] == ["new/1.jpg"]
    *kept, _ = rows(results)
    assert [
        {name: row[name] for name in old} for row, old in zip(kept, stored, strict=True)
    ] == stored
    assert list(kept[0])[: len(stored[0])] == list(stored[0])

    scans("dr", *RELEASED_PATHS)
    file, due = run(results)
    assert due == RELEASED_PATHS  # Nothing in those rows says what the files then held.
    assert rows(file.backup)[: len(kept)] == kept
    assert sorted(row["path"] for row in rows(results)[:-4] + rows(results)[-3:]) == sorted(
        row["path"] for row in stored
    )
    assert run(results)[1] == []


def test_the_releases_json_lines_are_still_results():
    stored = [row for row in rows(RELEASE / "results.jsonl") if "outcome" in row]
    assert [Result(**row).outcome for row in stored] == ["ungradable", "no_dr", "dr"]


def test_a_second_run_is_refused_and_costs_the_first_nothing(results):
    scans("bad", "scans/bad")
    with open_results(results, [], DR.model.sha256, Options()) as file:
        with pytest.raises(OutputError, match="Another run"):
            run(results)
        file.add(*list_items([Path("scans")]), REPLIES["bad"])
    assert run(results)[1] == []


def test_a_draft_left_by_a_killed_run_is_not_kept(results):
    scans("dr", "scans/1.jpg")
    run(results)
    whole = results.read_bytes()
    results.with_name(f".{results.name}.draft").write_bytes(whole[:-9])
    run(results)
    assert results.read_bytes() == whole


@pytest.mark.parametrize("text", ["path,patient\na.png,7\n", '{"path": "a.png"}\n', "notes"])
def test_another_file_is_left_as_it_is(results, text):
    results.write_text(text)
    with pytest.raises(OutputError, match="something other than results"):
        run(results)
    assert results.read_text() == text
    assert set(results.parent.iterdir()) == {results, Path.cwd()}
