import json
from pathlib import Path

import pytest

from octdr.bundle import Bundle, Part
from octdr.card import ModelCard
from octdr.errors import BundleError


def small_bundle(text):
    return Bundle.of({part: f"{part} {text}".encode() for part in Part}, text, ModelCard())


def test_a_bundle_replaces_another_and_leaves_other_files_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    small_bundle("old").save(tmp_path)
    small_bundle("new").save(tmp_path)
    assert Bundle.load(tmp_path) == small_bundle("new")
    assert len(list(tmp_path.iterdir())) == len(Part) + 2


@pytest.mark.parametrize("failing_write", range(len(Part) + 1))
def test_a_failed_save_leaves_the_old_bundle_whole(tmp_path, monkeypatch, failing_write):
    small_bundle("old").save(tmp_path)
    write, writes = Path.write_bytes, iter(range(99))

    def write_until_full(path, data):
        if next(writes) == failing_write:
            write(path, data[:3])
            raise OSError(28, "No space left on device")
        write(path, data)

    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    with pytest.raises(BundleError, match="No space left"):
        small_bundle("new").save(tmp_path)
    assert Bundle.load(tmp_path) == small_bundle("old")


def test_someone_elses_manifest_is_not_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(BundleError, match="Choose another folder"):
        small_bundle("new").save(tmp_path)
    assert (tmp_path / "manifest.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("tracer-*", "changed", "is damaged"),
        ("manifest.json", "{", "is damaged"),
        ("manifest.json", json.dumps({"format_version": 99}), "Upgrade octdr"),
    ],
)
def test_a_bad_bundle_is_refused_with_its_cause(tmp_path, pattern, content, message):
    small_bundle("old").save(tmp_path)
    next(tmp_path.glob(pattern)).write_text(content)
    with pytest.raises(BundleError, match=message):
        Bundle.load(tmp_path)


def test_the_shipped_card_credits_its_data_and_claims_only_real_grades(bundle):
    card = bundle.manifest.card
    assert card.grades == ["dr_with_oedema", "dr_without_oedema"]
    assert all(source.credit and source.terms for source in card.sources)
    assert len(card.sources) >= 4
    assert "dr_without_oedema, npdr" in [figures.group for figures in card.figures]
    assert {site.site: set(site.scans) for site in card.training_data}["octid"] == {"other"}
