import struct

import numpy as np
import pytest

from octdr.errors import NotAScanError, SeveralScansError, UnreadableFileError
from octdr.reading import open_recording
from tests.dicoms import BIRTH_DATE, PATIENT_ID, PATIENT_NAME
from tests.volumes import heyex_files, real_forms, vol_file, zipped

FRAMES = np.random.default_rng(0).integers(0, 99, (6, 16, 24), np.uint8)


def edited(old, new):
    files = heyex_files(FRAMES)
    return zipped(files | {"export.xml": files["export.xml"].replace(old, new)})


@pytest.mark.parametrize(
    "data", [zipped(heyex_files(FRAMES, "L")), vol_file(FRAMES, b"OS")], ids=len
)
def test_an_export_gives_its_frames_scale_eye_raster_and_patient(data):
    recording = open_recording(data)
    np.testing.assert_array_equal([recording.scan(i).pixels for i in recording.order()], FRAMES)
    np.testing.assert_allclose(recording.raster(11.7).offsets, 120 * np.arange(6))
    scan = recording.scan(2)
    assert (scan.info.axial_um, scan.info.lateral_um, scan.info.laterality) == (3.9, 11.7, "L")
    assert (scan.source.PatientID, scan.source.PatientBirthDate) == (PATIENT_ID, BIRTH_DATE)
    assert PATIENT_ID not in repr(scan) + scan.info.model_dump_json()


def test_heyexs_own_number_for_a_patient_is_marked_as_its_own():
    source = open_recording(edited(PATIENT_ID.encode(), b"")).scan(0).source
    assert (source.PatientID, source.IssuerOfPatientID) == ("7", "HEYEX")
    assert source.PatientName == PATIENT_NAME


@pytest.mark.parametrize(
    ("name", "notes"), [("OS.tif", 1), ("other/slo.tif", 1), ("__MACOSX/OS.tif", 0), ("slo.tif", 0)]
)
def test_an_image_that_the_xml_does_not_list_is_not_dropped_silently(name, notes):
    files = heyex_files(FRAMES) | {"read me": b"No image."}
    scan = open_recording(zipped(files | {name: files["slo.tif"]})).scan(0)
    assert [note.code for note in scan.notes].count("images_left_out") == notes


def test_a_resized_image_has_no_scale():
    assert open_recording(edited(b"<Width>24", b"<Width>48")).scan(0).info.lateral_um is None


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        (b"3.tif", b"gone.tif", UnreadableFileError, "6 B-scans, and 5 came"),
        (b">OCT<", b">ANGIO<", NotAScanError, "no OCT"),
        (b"</Image>", b"</Image></Series><Series>", SeveralScansError, "6 series"),
        (b"<HEDX>", b'<!DOCTYPE x [<!ENTITY a "b">]><HEDX>', UnreadableFileError, "DOCTYPE"),
        (b"</HEDX>", b"", UnreadableFileError, "damaged"),
    ],
)
def test_an_export_that_is_not_one_whole_scan_is_refused(old, new, error, message):
    with pytest.raises(error, match=message):
        open_recording(edited(old, new))


def test_a_missing_intensity_is_black():
    data = vol_file(FRAMES[:1])[:-4] + struct.pack("<f", np.finfo("f4").max)
    assert open_recording(data).scan(0).pixels[-1, -1] == 0


def test_a_circle_is_ungradable_however_like_a_macula_it_looks(pipeline, pixels):
    result = pipeline.diagnose(vol_file([pixels], pattern=2))
    assert (result.outcome, result.quality.problems[0].code) == ("ungradable", "circle_scan")


def test_real_vol_files(pipeline, real_data):
    line, circle = (
        pipeline.diagnose((real_data / "exports" / f"spectralis_{name}.vol").read_bytes())
        for name in ("macula", "circle")
    )
    assert (line.outcome, circle.outcome) == ("no_dr", "ungradable")
    assert (line.scan.laterality, line.scan.scale_source) == ("R", "heyex")
    assert (line.scan.axial_um, line.scan.lateral_um) == pytest.approx((3.87, 11.82), abs=0.01)


@pytest.mark.parametrize("name", ["healthy_1", "amd_1"])
def test_a_real_volume_is_the_same_in_every_form(name, real_data):
    def contents(data):
        recording = open_recording(data)
        scans = [recording.scan(frame) for frame in recording.order()]
        raster = recording.raster(scans[0].info.lateral_um)
        return (
            [scan.pixels for scan in scans],
            {(s.info.axial_um, s.info.lateral_um, s.info.laterality) for s in scans},
            raster.starts,
            raster.along,
        )

    heyex, *others = map(contents, real_forms(real_data / "volumes" / name).values())
    assert len(heyex[0]) == 49
    np.testing.assert_equal(others, [heyex, heyex])
