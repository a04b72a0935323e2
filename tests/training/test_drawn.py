from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from octdr.anatomy import Boundary
from octdr.errors import DatasetError
from octdr.simulation import simulate
from octdr.training.drawn import read_drawn_scans, write_drawn_scan

CLEAN = "ILM,OPL_ONL\n,\n10.5,\n11,20.25\n"
AS_SAVED = {
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "typed names": CLEAN.replace("ILM,OPL_ONL", "ilm, OPL-ONL"),
    "title": "sep=,\nScan 1\n" + CLEAN,
    "blank lines": CLEAN.replace("\n", "\n \n\n"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "from R": '"","ILM","OPL_ONL"\n"1",NA,NA\n"2",10.5,NA\n"3",11,20.25\n',
}
BAD = {
    "no header row": CLEAN.replace("ILM,OPL_ONL", "top,bottom"),
    "rename the column 'opl'": CLEAN.replace("OPL_ONL", "OPL"),
    "rename the column 'ilm'": CLEAN.replace("OPL_ONL", "ILM"),
    "line 4: more cells than columns": CLEAN.replace("20.25", "20,25"),
    "line 4: OPL_ONL is '1,020'": CLEAN.replace("20.25", '"1,020"'),
    "line 3: ILM is 'inf'": CLEAN.replace("10.5", "inf"),
    "has 4 rows, but its image has 3 columns": CLEAN + ",\n",
}


def read(folder, text):
    Image.new("L", (3, 30)).save(folder / "scan.png")
    (folder / "scan.csv").write_bytes(text.encode())
    return read_drawn_scans(folder)["scan"]


@pytest.mark.parametrize("text", [CLEAN, *AS_SAVED.values()], ids=["clean", *AS_SAVED])
def test_boundaries_read_alike_however_they_were_saved(tmp_path, text):
    expected = np.full((len(Boundary), 3), np.nan)
    expected[Boundary.ILM, 1:], expected[Boundary.OPL_ONL, 2] = [10.5, 11], 20.25
    np.testing.assert_array_equal(read(tmp_path, text).boundaries, expected)


@pytest.mark.parametrize("message", BAD)
def test_bad_boundaries_are_refused_with_their_cause(tmp_path, message):
    with pytest.raises(DatasetError, match=message):
        read(tmp_path, BAD[message])


def test_a_written_scan_reads_back(tmp_path):
    scan = simulate(0)
    scan = replace(scan, boundaries=np.where(np.arange(512) < 500, scan.boundaries, np.nan))
    write_drawn_scan(scan, tmp_path / "scan.png")
    found = read_drawn_scans(tmp_path)["scan"]
    np.testing.assert_array_equal(found.pixels, scan.pixels)
    np.testing.assert_allclose(found.boundaries, scan.boundaries, atol=0.0051)


def test_fluid_masks_are_matched_by_name_and_size(tmp_path):
    scan, masks = simulate(0), tmp_path / "fluid"
    masks.mkdir()
    for name in "ab":
        write_drawn_scan(scan, tmp_path / f"{name}.png")
    with pytest.raises(DatasetError, match="holds no mask"):
        read_drawn_scans(tmp_path, fluid=masks)
    Image.fromarray(scan.pixels[1:]).save(masks / "a.png")
    with pytest.raises(DatasetError, match="not the size of its scan"):
        read_drawn_scans(tmp_path, fluid=masks)
    Image.fromarray(scan.pixels > 200).convert("L").save(masks / "a.png")
    read = read_drawn_scans(tmp_path, fluid=masks)
    np.testing.assert_array_equal(read["a"].lesions > 0, scan.pixels > 200)
    assert read["b"].lesions is None
