import io
from datetime import date, timedelta
from threading import Event

import pytest
from pydicom import dcmread, uid

from octdr.bridge import Bridge
from octdr.pipeline.visit import REPLACES
from octdr.simulation import Condition, simulate
from tests.bridge.pacs import proxy, running
from tests.dicoms import PATIENT_ID, opt_dataset, opt_dicom
from tests.reporting.tools import require, run
from tests.server import OCTDR, PATIENCE_S, environment, free_port, wait_for
from tests.volumes import split

PIXELS = simulate().pixels
INCOMPLETE = "octdr (research): Not all scans examined (incomplete)"


def report_of(pacs, scan):
    verb, report = wait_for(lambda: pacs.mark(scan)).split(" ", 1)
    assert verb == "reported", report
    return report


def documents(pacs, scan):
    """What is in the scan's study, other than images."""
    stored = (pacs.rest.get(f"/instances/{each}/file").content for each in pacs.study(scan))
    files = (dcmread(io.BytesIO(content)) for content in stored)
    return sorted((each for each in files if each.Modality != "OPT"), key=lambda e: e.SeriesNumber)


def descriptions(pacs, scan):
    return [each.SeriesDescription for each in documents(pacs, scan)]


def test_a_scan_sent_by_c_store_gets_one_report_in_its_study(pacs, bridge):
    dataset = opt_dataset(PIXELS)
    with bridge() as log:
        scan = pacs.send(dataset)
        report_of(pacs, scan)
        pacs.send(dataset)  # The scanner retries.
        report_of(pacs, pacs.send(opt_dataset(PIXELS)))
    assert [(each.SOPClassUID, each.PatientID) for each in documents(pacs, scan)] == [
        (uid.ComprehensiveSRStorage, PATIENT_ID),
        (uid.EncapsulatedPDFStorage, PATIENT_ID),
    ]
    assert PATIENT_ID not in log()


def test_both_eyes_rasters_get_one_report_which_a_late_scan_replaces(pacs, bridge):
    study = {"StudyInstanceUID": uid.generate_uid()}
    rasters = [opt_dataset([PIXELS] * 3, eye, **study) for eye in "RL"]
    scans = [pacs.send(frame) for raster in rasters for frame in split(raster)]
    with bridge():
        (first,) = {report_of(pacs, scan) for scan in scans}
        assert descriptions(pacs, scans[0]) == ["octdr (research): No signs of DR (R+L)"] * 2
        scans.append(pacs.send(opt_dataset(simulate(6, Condition.OEDEMA).pixels, "L", **study)))
        second = report_of(pacs, scans[-1])
        wait_for(lambda: {report_of(pacs, scan) for scan in scans} == {second})
    assert first not in pacs.study(scans[0])
    assert ["high priority" in e.SeriesDescription for e in documents(pacs, scans[0])] == [True] * 2


def words(sr, pdf):
    """The SR's text, and the PDF's first page."""
    page = run("pdftotext", "-l", 1, "-", "-", input=pdf.EncapsulatedDocument).stdout.decode()
    return " ".join(each.value for each in sr.iterall() if each.keyword == "TextValue"), page


def test_a_report_cites_the_one_that_it_replaces_and_says_so(pacs, bridge, tmp_path):
    study = {"StudyInstanceUID": uid.generate_uid(), "PatientName": "Wałęsa^Zoë"}
    scan = pacs.send(opt_dataset(PIXELS, "R", **study))
    with bridge():
        report_of(pacs, scan)
        first = documents(pacs, scan)
        late = pacs.send(opt_dataset(simulate(6, Condition.OEDEMA).pixels, "L", **study))
        wait_for(lambda: pacs.mark(late) == pacs.mark(scan))
    second = documents(pacs, scan)
    assert not any(REPLACES.advice in text for text in words(*first))
    assert all(REPLACES.advice in text for text in words(*second))
    for old, new in zip(first, second, strict=True):
        assert "PredecessorDocumentsSequence" not in old
        (cited,) = new.PredecessorDocumentsSequence
        (series,) = cited.ReferencedSeriesSequence
        assert series.SeriesInstanceUID == old.SeriesInstanceUID
        assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == old.SOPInstanceUID
        assert new.PatientName == study["PatientName"]
        new.save_as(tmp_path / "report.dcm")
        assert "Error" not in run("dciodvfy", tmp_path / "report.dcm", text=True).stderr


def test_raw_data_beside_a_scan_of_its_eye_leaves_the_visit_complete(pacs, bridge):
    study = {"StudyInstanceUID": uid.generate_uid()}
    raw = study | {"SOPClassUID": uid.RawDataStorage}
    right, copy, of_either = (
        pacs.send(opt_dataset(PIXELS, eye, **tags))
        for eye, tags in (("R", study), ("R", raw), ("", raw))
    )
    with bridge():
        report_of(pacs, right)
        assert [pacs.mark(each).split()[0] for each in (copy, of_either)] == ["skipped", "refused"]
        assert descriptions(pacs, right) == [INCOMPLETE] * 2
        left = pacs.send(opt_dataset(PIXELS, "L", **study))
        wait_for(lambda: pacs.mark(left) == pacs.mark(right))
    assert descriptions(pacs, right) == ["octdr (research): No signs of DR (R+L)"] * 2
    with bridge() as log:  # A restart does not examine the study again.
        report_of(pacs, pacs.send(opt_dataset(PIXELS)))
    assert pacs.rest.get(f"/instances/{right}/study").json()["ID"] not in log()


def test_a_scan_of_a_private_sop_class_is_not_left_out(pacs, bridge):
    study = {"StudyInstanceUID": uid.generate_uid()}
    right = pacs.send(opt_dataset(PIXELS, "R", **study))
    left = opt_dicom(simulate(6, Condition.OEDEMA).pixels, "L", SOPClassUID="1.2.3", **study)
    pacs.rest.post("/instances", content=left).raise_for_status()
    with bridge():
        report_of(pacs, right)
    assert descriptions(pacs, right) == ["octdr (research): Signs of DR, high priority (R+L)"] * 2


def test_a_referral_stays_if_orthanc_cannot_say_which_scans_it_covered(pacs, bridge):
    study = {"StudyInstanceUID": uid.generate_uid()}
    ill = pacs.send(opt_dataset(simulate(6, Condition.OEDEMA).pixels, "R", **study))
    with bridge():
        referral = report_of(pacs, ill)
    with (
        proxy(pacs.url, lambda path, _: f"{ill}/metadata?" in path and (500, "")) as url,
        bridge(ORTHANC_URL=url),
    ):
        report_of(pacs, pacs.send(opt_dataset(PIXELS, "L", **study)))
    assert referral in pacs.study(ill)
    assert not any("PredecessorDocumentsSequence" in each for each in documents(pacs, ill))


def test_a_study_waits_until_it_is_stable_even_across_a_restart(stopped_pacs, orthanc, bridge):
    with stopped_pacs.running(StableAge=3600) as pacs:
        scan = pacs.send(opt_dataset(PIXELS))
        with_no_service = Bridge(orthanc, None, date.min, 0, None)
        for _ in range(3):
            with_no_service.catch_up()
        assert pacs.mark(scan) is None
    with stopped_pacs.running() as pacs, bridge():
        assert report_of(pacs, scan) in pacs.study(scan)


@pytest.mark.parametrize(
    ("tags", "code"),
    [
        ({"ImageLaterality": "L"}, "laterality_conflict"),
        ({"SOPClassUID": uid.RawDataStorage}, "vendor_file"),
    ],
    ids=["both eyes", "raw data"],
)
def test_a_refused_scan_leaves_no_report_that_reads_as_all_clear(pacs, bridge, tags, code):
    study = {"StudyInstanceUID": uid.generate_uid()}
    scan = pacs.send(opt_dataset(PIXELS, "L", **study))
    with bridge():
        clear = report_of(pacs, scan)
        refused = pacs.send(opt_dataset(PIXELS, "R", **tags, **study))
        wait_for(lambda: report_of(pacs, scan) != clear)
    assert pacs.mark(refused).startswith(f"refused {code}")
    assert descriptions(pacs, refused) == [INCOMPLETE] * 2
    sr, pdf = documents(pacs, refused)
    pages = run("pdftotext", "-", "-", input=pdf.EncapsulatedDocument).stdout.decode().split("\f")
    assert all("incomplete visit" in page for page in pages[:-1])
    for text in words(sr, pdf):
        assert "Not all scans were examined" in text
        assert "eye: No signs" not in text
        assert "1 scan(s) of this visit could not be examined" in text


@pytest.mark.parametrize("answer", [(500, "internal_error"), (503, "timed_out")], ids=str)
def test_a_study_is_reported_without_a_scan_that_keeps_failing(pacs, bridge, service, answer):
    study = {"StudyInstanceUID": uid.generate_uid()}
    sound, broken = (opt_dataset(PIXELS, eye, **study) for eye in "RL")
    causes = [broken.SOPInstanceUID.encode()]
    sound, broken = pacs.send(sound), pacs.send(broken)
    with (
        proxy(service.url, lambda _, body: any(each in body for each in causes) and answer) as url,
        bridge(BRIDGE_OCTDR_URL=url),
    ):
        report_of(pacs, sound)
        assert pacs.mark(broken).startswith("failed")
        assert descriptions(pacs, sound) == [INCOMPLETE] * 2
        causes.clear()
        wait_for(lambda: pacs.mark(broken) == pacs.mark(sound))
    assert descriptions(pacs, sound) == ["octdr (research): No signs of DR (R+L)"] * 2


def test_a_scan_that_hangs_holds_up_no_other_study(pacs, bridge, service):
    hanging, taken, over = opt_dataset(PIXELS), Event(), Event()

    def hang(_, body):
        if hanging.SOPInstanceUID.encode() in body:
            taken.set()
            over.wait(PATIENCE_S * 2)
            return 504, "timed_out"
        return None

    with proxy(service.url, hang) as url, bridge(BRIDGE_OCTDR_URL=url):
        stuck = pacs.send(hanging)
        wait_for(taken.is_set)
        report_of(pacs, pacs.send(opt_dataset(PIXELS)))
        assert pacs.mark(stuck) is None
        over.set()
        wait_for(lambda: pacs.mark(stuck))


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        (Condition.OEDEMA, {"octdr (research): Signs of DR, high priority (R)"}),
        (Condition.HEALTHY, set()),
    ],
    ids=["referral", "all clear"],
)
def test_only_a_referral_outlasts_the_loss_of_its_scan(stopped_pacs, bridge, condition, kept):
    study = {"StudyInstanceUID": uid.generate_uid()}
    with stopped_pacs.running() as pacs:
        lost = pacs.send(opt_dataset(simulate(6, condition).pixels, "R", **study))
        (file,) = (pacs.folder / "db").glob("*/*/*")
        with bridge():
            report_of(pacs, lost)
    file.unlink()
    with stopped_pacs.running() as pacs, bridge():
        report_of(pacs, pacs.send(opt_dataset(PIXELS, "L", **study)))
        series = pacs.rest.get("/series?expand").json()
    described = {each["MainDicomTags"].get("SeriesDescription", "") for each in series}
    assert {each for each in described if each.startswith("octdr")} == {INCOMPLETE, *kept}


def test_scans_that_make_no_visit_get_a_report_each(pacs, bridge):
    study = {"StudyInstanceUID": uid.generate_uid()}
    births = ("19500101", "19800101")
    scans = [pacs.send(opt_dataset(PIXELS, PatientBirthDate=day, **study)) for day in births]
    with bridge():
        assert len({report_of(pacs, scan) for scan in scans}) == 2


def test_a_restart_repeats_only_unmarked_work_and_makes_no_duplicate(pacs, bridge):
    finished, interrupted = (pacs.send(opt_dataset(PIXELS)) for _ in range(2))
    with bridge():
        _, report = report_of(pacs, finished), report_of(pacs, interrupted)
    # As if the bridge had died after storing the report, before marking the scan.
    pacs.unmark(interrupted)
    with bridge() as log:
        assert report_of(pacs, interrupted) == report
    assert len(documents(pacs, interrupted)) == 2
    assert pacs.rest.get(f"/instances/{finished}/study").json()["ID"] not in log()


def test_an_outage_of_the_service_loses_no_scan(pacs, bridge, tmp_path):
    port = free_port()
    with bridge(BRIDGE_OCTDR_URL=f"http://127.0.0.1:{port}") as log:
        deleted = pacs.send(opt_dataset(PIXELS))
        wait_for(lambda: "octdr cannot be reached" in log())
        pacs.rest.delete(f"/instances/{deleted}").raise_for_status()
        scans = [pacs.send(opt_dataset(PIXELS)) for _ in range(2)]
        serve = [OCTDR, "serve", "--port", str(port), "--workers", "1"]
        with running(serve, tmp_path / "octdr.log", environment()):
            assert all(report_of(pacs, scan) in pacs.study(scan) for scan in scans)


def test_it_outlasts_orthanc_and_notices_a_new_archive(stopped_pacs, bridge):
    with bridge() as log:
        wait_for(lambda: "Orthanc cannot be reached" in log())
        for database in ("first", "second"):
            with stopped_pacs.running(database) as pacs:
                scan = pacs.send(opt_dataset(PIXELS))
                assert report_of(pacs, scan) in pacs.study(scan)


@pytest.mark.parametrize("scans", [1, 3])
def test_a_new_archive_is_read_from_its_start_however_long_its_log(stopped_pacs, orthanc, scans):
    for database, count in (("first", 1), ("second", scans)):
        with stopped_pacs.running(database) as pacs:
            sent = [f"instances/{pacs.send(opt_dataset(PIXELS))}" for _ in range(count)]
            assert list(orthanc.arrivals()) == sent
            assert list(orthanc.arrivals()) == []


def test_deleting_the_newest_study_replays_nothing(pacs, orthanc):
    *_, newest = [pacs.send(opt_dataset(PIXELS)) for _ in range(3)]
    assert len(list(orthanc.arrivals())) == 3
    pacs.rest.delete(f"/instances/{newest}").raise_for_status()
    assert list(orthanc.arrivals()) == []
    later = pacs.send(opt_dataset(PIXELS))
    assert list(orthanc.arrivals()) == [f"instances/{later}"]


def test_a_report_is_forwarded_once_the_other_pacs_answers(pacs, bridge, tmp_path):
    scan, received = pacs.send(opt_dataset(PIXELS)), tmp_path / "received"
    received.mkdir()
    with bridge(BRIDGE_FORWARD_TO="misspelt") as log:
        report = report_of(pacs, scan)
        wait_for(lambda: "knows no modality" in log())
    with bridge(BRIDGE_FORWARD_TO="main") as log:
        wait_for(lambda: f"Will try instances/{report} again" in log())
        storescp = [require("storescp"), "-od", received, str(pacs.other_pacs_port)]
        with running(storescp, tmp_path / "storescp.log"):
            wait_for(
                lambda: {pacs.mark(e) for e in pacs.study(scan) - {scan}} == {"forwarded main"}
            )
    assert sorted(dcmread(path).Modality for path in received.iterdir()) == ["DOC", "SR"]


def test_an_instance_that_orthanc_cannot_serve_holds_up_no_other(pacs, bridge):
    broken, scan = (pacs.send(opt_dataset(PIXELS)) for _ in range(2))
    with (
        proxy(pacs.url, lambda path, _: broken in path and (500, "")) as url,
        bridge(ORTHANC_URL=url) as log,
    ):
        assert report_of(pacs, scan) in pacs.study(scan)
        wait_for(lambda: log().count(f"Will try instances/{broken} again") >= 2)
    assert pacs.mark(broken) is None


def test_a_wrong_key_is_retried_and_the_scan_stays_unmarked(pacs, bridge):
    scan = pacs.send(opt_dataset(PIXELS))
    with bridge(BRIDGE_API_KEY="wrong") as log:
        wait_for(lambda: log().count("octdr answered 401") >= 2)
    assert pacs.mark(scan) is None


def test_only_oct_is_sent_and_a_refused_scan_holds_up_no_other(pacs, bridge):
    capture = {"SOPClassUID": uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage}
    photograph = pacs.send(opt_dataset(PIXELS, Modality="OP", **capture))
    both_eyes = pacs.send(opt_dataset(PIXELS, laterality="R", ImageLaterality="L"))
    screenshot = pacs.send(opt_dataset(PIXELS, **capture))
    volume = pacs.send(opt_dataset([PIXELS] * 3))
    with bridge():
        assert all(report_of(pacs, scan) in pacs.study(scan) for scan in (screenshot, volume))
    assert pacs.mark(both_eyes).startswith("refused laterality_conflict: ")
    assert pacs.mark(photograph) is None
    with bridge() as log:  # Its mark is written again, which needs the mark's revision.
        wait_for(lambda: f"Refused instances/{both_eyes}" in log())


def test_scans_received_before_the_starting_date_are_left_alone(pacs, bridge):
    scan = pacs.send(opt_dataset(PIXELS))
    with bridge(BRIDGE_SINCE=str(date.today() + timedelta(days=2))) as log:
        wait_for(lambda: "Caught up" in log())
    assert pacs.mark(scan) is None
