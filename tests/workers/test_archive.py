import asyncio
from pathlib import Path

import numpy as np
from pydicom import uid

from octdr.errors import WorkerLostError
from octdr.workers import archive
from octdr.workers.archive import Item, in_order, list_items
from octdr.workers.jobs import Answer, Job
from tests.dicoms import opt_dataset, opt_dicom, to_bytes
from tests.server import PATIENCE_S
from tests.volumes import heyex_files, split

FRAMES = np.zeros((3, 8, 8), np.uint8)


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(paths, ignore=()):
    return [str(item.name) for item in list_items(paths, ignore)]


def test_folders_are_walked_in_order_less_hidden_files_and_own_output(tmp_path):
    make(tmp_path, "b/IM1", "a.png", ".DS_Store", ".git/x", "results.csv", "reports/a.pdf")
    assert names([tmp_path], [tmp_path / "results.csv", tmp_path / "reports"]) == ["a.png", "b/IM1"]


def test_files_of_one_name_stay_apart_and_each_comes_once(tmp_path, monkeypatch):
    make(tmp_path, "left/scan", "right/scan")
    monkeypatch.chdir(tmp_path / "left")
    paths = [Path("scan"), Path("../right"), tmp_path / "left"]
    assert names(paths) == ["left/scan", "right/scan"]
    assert [item.named for item in list_items(paths)] == [True, False]


def test_links_are_followed_but_not_in_circles(tmp_path):
    make(tmp_path, "elsewhere/scan", "archive/own")
    (tmp_path / "archive/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "archive/loop").symlink_to(tmp_path / "archive")
    (tmp_path / "archive/broken").symlink_to(tmp_path / "gone")
    assert names([tmp_path / "archive"]) == ["broken", "linked/scan", "own"]


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)


def series(prefix, **attributes):
    parts = split(opt_dataset(FRAMES, **attributes))
    return {f"{prefix}{index}": to_bytes(part) for index, part in enumerate(parts)}


def volumes(folder):
    return [(str(item.name), len(item.parts)) for item in list_items([folder])]


def test_a_folder_of_one_volume_is_one_item_that_changes_with_any_frame(tmp_path):
    write(tmp_path / "dicom", series("IM"))
    write(tmp_path / "heyex", heyex_files(FRAMES))
    assert volumes(tmp_path) == [("dicom", 3), ("heyex", 5)]
    (before,) = list_items([tmp_path / "heyex"])
    assert (before.name, len(before.sha256)) == (Path("heyex"), 64)
    (tmp_path / "heyex/2.tif").write_bytes(b"changed")
    assert list_items([tmp_path / "heyex"])[0].sha256 != before.sha256


def test_eyes_are_never_joined_and_no_other_file_is_dropped(tmp_path):
    same = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.2.3"}
    write(tmp_path, series("L", laterality="L", **same) | series("R", **same))
    write(tmp_path, {"cube": opt_dicom(FRAMES, **same), "cut": opt_dicom(FRAMES[0], **same)[:-9]})
    assert volumes(tmp_path) == [("L0", 3), ("R0", 3), ("cube", 0), ("cut", 0)]


def test_screenshots_that_name_no_eye_stay_apart(tmp_path):
    write(tmp_path, series("S", laterality="", SOPClassUID=uid.SecondaryCaptureImageStorage))
    assert volumes(tmp_path) == [("S0", 0), ("S1", 0), ("S2", 0)]


def test_an_export_that_lacks_an_image_is_not_skipped_as_paperwork(tmp_path):
    write(tmp_path, series("IM") | {"export.xml": heyex_files(FRAMES)["export.xml"]})
    export, _ = list_items([tmp_path])
    assert (export.path.name, export.may_skip("unreadable_file")) == ("export.xml", False)


class Flaky:
    """Loses its worker on each file's first try, and on every try of the file named 0."""

    def __init__(self):
        self.seen = set()

    async def run(self, job, source):
        for _ in range(int(source.name) % 5):
            await asyncio.sleep(0)
        lost = source not in self.seen or source.name == "0"
        self.seen.add(source)
        return WorkerLostError() if lost else Answer(source.name.encode(), b"")


def test_answers_keep_their_order_and_a_lost_job_is_tried_once_more():
    async def collect():
        replies = []
        async for _, reply in in_order(runner.run, Job(), items, 8):
            replies.append(reply)
        return replies

    runner, items = Flaky(), [Item(Path(str(n)), Path(str(n)), False) for n in range(600)]
    first, *rest = asyncio.run(collect())
    assert first.code == "worker_lost"
    assert [int(reply.json) for reply in rest] == list(range(1, 600))


def answered(folder, submit):
    async def collect():
        async with asyncio.timeout(PATIENCE_S):
            return [item async for item, _ in in_order(submit, Job(), list_items([folder]), 4)]

    return asyncio.run(collect())


def run_past_a_volume(folder, release_after):
    """The files in the order that they start. `volume` outlasts that many others."""
    started = []

    async def submit(job, source):
        started.append(source.name)
        if source.name == "volume":
            while len(started) <= release_after:
                await asyncio.sleep(0.001)
            await asyncio.sleep(0.05)
            started.append("volume ended")
        return Answer(b"x", b"")

    assert answered(folder, submit) == list_items([folder])
    return started


def test_small_files_go_on_behind_a_slow_volume(tmp_path):
    make(tmp_path, "a/volume", *(f"b/{n}" for n in range(600)))
    assert run_past_a_volume(tmp_path, release_after=600)[-1] == "volume ended"


def test_the_replies_that_wait_behind_a_slow_volume_are_bounded(tmp_path, monkeypatch):
    make(tmp_path, "a/volume", *(f"b/{n}" for n in range(600)))
    monkeypatch.setattr(archive, "MAX_HELD_BYTES", 10)
    assert run_past_a_volume(tmp_path, release_after=10).index("volume ended") <= 10 + 4


def test_a_large_volume_at_the_end_does_not_wait_for_its_turn(tmp_path):
    make(tmp_path, *map(str, range(100)))
    (tmp_path / "volume").write_bytes(b"large")
    volume_started = asyncio.Event()

    async def submit(job, source):
        if source.name == "volume":
            volume_started.set()
        await volume_started.wait()
        return Answer(b"x", b"")

    assert answered(tmp_path, submit) == list_items([tmp_path])
