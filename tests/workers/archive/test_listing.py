from pathlib import Path

from octdr.workers.archive.listing import list_items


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
