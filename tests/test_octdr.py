"""The functions that a researcher calls."""

import asyncio
import csv
import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import octdr
from octdr.errors import InputError
from octdr.result import PICTURES, Result
from octdr.simulation import Condition, simulate
from tests.dicoms import opt_dicom
from tests.scans import encode
from tests.server import OCTDR, environment

PIXELS = simulate(0, Condition.OEDEMA).pixels
PNG = encode(PIXELS)
RGB = np.dstack([PIXELS] * 3)


def lying_on_its_side():
    exif = Image.Exif()
    exif[0x0112] = 6
    return Image.open(io.BytesIO(encode(np.rot90(PIXELS), exif=exif)))


def answer(scan):
    return octdr.diagnose(scan).model_dump(exclude={"id"})


FORMS = {
    "array": lambda: PIXELS,
    "column-major": lambda: np.asfortranarray(PIXELS),
    "one channel": lambda: PIXELS[..., None],
    "int64": lambda: PIXELS.astype(np.int64),
    "16 bits": lambda: PIXELS.astype(np.uint16) * 257,
    "0 to 1": lambda: PIXELS / 255,
    "RGB": lambda: RGB,
    "RGB, 0 to 1": lambda: RGB / 255,
    "RGBA": lambda: np.dstack([RGB, np.full_like(PIXELS, 255)]),
    "Pillow": lambda: Image.fromarray(PIXELS),
    "Pillow, palette": lambda: Image.fromarray(PIXELS).convert("P"),
    "Pillow, with an orientation": lying_on_its_side,
    "open file": lambda: io.BytesIO(PNG),
    "bytearray": lambda: bytearray(PNG),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_scan_gets_the_files_answer(form):
    assert answer(FORMS[form]()) == answer(PNG)


def test_a_stack_is_a_volume_as_an_array_and_as_an_image():
    frames = np.stack([simulate(0).pixels, PIXELS, simulate(0).pixels])
    tiff = encode(frames[0], "TIFF", save_all=True, append_images=map(Image.fromarray, frames[1:]))
    image = Image.open(io.BytesIO(tiff))
    image.seek(1)
    assert answer(frames) == answer(image) == answer(tiff)
    assert (answer(tiff)["scan"]["frames"], image.tell()) == (3, 1)


@pytest.mark.parametrize(
    "scan",
    [None, PIXELS[0], np.zeros((0, 9)), np.zeros((5, 5, 5, 5)), PIXELS * 1j, io.StringIO("text")],
    ids=["None", "a row", "empty", "four axes", "complex", "text"],
)
def test_what_is_no_scan_says_what_is(scan):
    with pytest.raises(InputError, match=r"rows, columns|\"rb\""):
        octdr.diagnose(scan)


def test_a_notebook_shows_the_report_and_the_result_stays_plain_data():
    result = octdr.diagnose(PIXELS)
    picture = Image.open(io.BytesIO(result._repr_png_()))
    assert (picture.format, picture.mode) == ("PNG", "RGB")
    assert result.model.version in picture.text["Software"]
    assert Result.model_validate_json(result.model_dump_json()) == result
    assert len(pickle.dumps(result)) < PIXELS.size / 10


def test_pictures_are_kept_only_for_the_latest_results_still_in_use(monkeypatch):
    monkeypatch.setattr(octdr, "KEPT_PICTURES", 2)
    results = [octdr.diagnose(PIXELS) for _ in range(3)]
    assert [bool(result._repr_png_()) for result in results] == [False, True, True]
    results.clear()
    assert PICTURES == {}


def test_a_folder_is_the_csvs_table_even_inside_an_event_loop(tmp_path):
    async def notebook_cell():
        return octdr.diagnose_folder(folder, workers=1, axial_um=3.9, include=include.split(","))

    folder, include = tmp_path / "scans", "markers,thickness_map,boundaries"
    folder.mkdir()
    for name, content in {"a.png": PNG, "bad.png": b"bad", "notes.txt": b"notes"}.items():
        (folder / name).write_bytes(content)
    good, bad = rows = asyncio.run(notebook_cell())
    assert (good["refer"], bad["code"]) == (True, "unreadable_file")
    assert (len(good.pop("boundaries")), bad.pop("boundaries")) == (13, None)
    assert {type(cell) for cell in good.values()} <= {str, int, float, bool, type(None)}

    results = tmp_path / "results.csv"
    options = [f"--results={results}", f"--include={include}", "--axial-um=3.9", "--workers=1"]
    subprocess.run([OCTDR, "diagnose", folder, *options], env=environment(), capture_output=True)
    for row, stored in zip(rows, csv.DictReader(results.read_text().splitlines()), strict=True):
        as_text = [(name, "" if cell is None else str(cell)) for name, cell in row.items()]
        assert as_text == list(stored.items())[: len(row)]


HOST = """
import logging, os, signal, sys

def process():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return dict(os.environ), os.getcwd(), handlers, list(logging.root.handlers), logging.root.level

def libraries():
    import cv2, numpy, pydicom, threadpoolctl
    from PIL import Image, ImageFile
    threads = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    pillow = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
    settings = cv2.getNumThreads(), numpy.geterr(), pillow, dict(vars(pydicom.config.settings))
    return threads | {"settings": settings}

seen = libraries() if sys.argv[2] == "loaded" else {}
before = process()
import octdr
octdr.diagnose(f"{sys.argv[1]}/scan.dcm")
octdr.diagnose_folder(sys.argv[1])
assert process() == before
assert {name: libraries()[name] for name in seen} == seen
"""


@pytest.mark.parametrize("libraries", ["loaded", "not loaded"])
def test_the_host_program_is_left_as_it_was(tmp_path, libraries):
    (tmp_path / "scan.dcm").write_bytes(opt_dicom(PIXELS))
    command = [sys.executable, "-c", HOST, tmp_path, libraries]
    run = subprocess.run(command, env={}, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
