import io
import json
from pathlib import Path

import numpy as np
import pytest

from octdr.bundle import Bundle, Part
from octdr.card import ModelCard
from octdr.classification.npz import classifier_from_bytes
from octdr.errors import BundleError
from octdr.pipeline import Pipeline
from octdr.simulation import Condition, simulate
from octdr.training.views import LINED, with_lines
from tests.scans import encode, simulated_png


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


FORMAT_1 = Path(__file__).parent / "released" / "bundle"
RELEASED_ANSWERS = [
    (Condition.HEALTHY, 0, 0.0872, 0.2337),
    (Condition.EARLY_DR, 1, 0.3235, 0.1319),
    (Condition.OEDEMA, 3, 0.813, 0.9921),
    (Condition.OEDEMA, 42, 0.2786, 0.5664),
]
"""What release 0.1.0 gave these simulated scans: the DR probability, and that of the INL."""


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_format_1_bundle_gives_its_old_probabilities_and_refers_plain_disease(
    tmp_path, saved_again
):
    old = Bundle.load(FORMAT_1)
    if saved_again:
        Bundle.of(old.parts, old.manifest.version, old.manifest.card).save(tmp_path)
    pipeline = Pipeline(Bundle.load(tmp_path) if saved_again else old)
    assert pipeline.bundle.info.sha256.startswith("f8586919c83fc4ac")
    for condition, seed, overall, layer in RELEASED_ANSWERS:
        result = pipeline.diagnose(simulated_png(condition, seed))
        probabilities = [result.dr_probability, result.layers[3].dr_probability]
        assert probabilities == pytest.approx([overall, layer], abs=0.002)
        assert result.outcome == ("dr" if condition is Condition.OEDEMA else "no_dr")


def test_a_sites_format_1_classifier_without_its_optional_parts_opens():
    with np.load(io.BytesIO(Bundle.load(FORMAT_1).parts[Part.CLASSIFIER])) as arrays:
        kept = {n: a for n, a in arrays.items() if not n.startswith(("differential", "grader"))}
    np.savez(archive := io.BytesIO(), **kept)
    classifier = classifier_from_bytes(archive.getvalue())
    assert (classifier.differential, classifier.grader, classifier.threshold) == (
        None,
        None,
        0.4662,
    )


def test_a_bundle_without_an_optional_part_loads_and_says_what_it_lacks(tmp_path):
    Bundle.of({Part.LOCATOR: b"l", Part.TRACER: b"t"}, "bare", ModelCard()).save(tmp_path)
    bare = Bundle.load(tmp_path)
    assert bare.appearance_network is None
    with pytest.raises(BundleError, match="no atlas"):
        bare.atlas_segmenter  # noqa: B018


def test_a_format_1_bundle_is_not_misled_by_drawn_lines():
    scan, pipeline = simulate(5, Condition.EARLY_DR), Pipeline(Bundle.load(FORMAT_1))
    lined = with_lines(scan.pixels, scan.boundaries[LINED], dash=4)
    clean, result = (pipeline.diagnose(encode(pixels)) for pixels in (scan.pixels, lined))
    assert result.dr_probability == pytest.approx(clean.dr_probability, abs=0.1)
    assert [note.code for note in result.quality.notes] == ["marks_removed"]
