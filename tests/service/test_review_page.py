"""The review page in Chromium. Tests of one outcome's look answer /diagnose themselves."""

import json
import os
import re
from base64 import b64encode
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from pydicom import uid

from octdr.anatomy import Boundary
from octdr.reporting import wording
from octdr.result import FrameResult, Grade, Outcome, Priority, Quality, QualityIssue
from octdr.simulation import Condition, simulate
from tests.dicoms import PATIENT_ID, opt_dataset, opt_dicom
from tests.reporting import examinations
from tests.reporting.examinations import (
    as_volume,
    changed,
    examination,
    in_screenshot,
    truth,
    with_fluid,
)
from tests.reporting.tools import require, run
from tests.scans import encode, simulated_png
from tests.server import running_server
from tests.volumes import heyex_files, series_files, split, zipped

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def server(browser):
    with running_server() as server:
        yield server


@pytest.fixture
def page(browser, server):
    """Fails the test on a script error, a breach of the page's policy, or an outside request."""
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page, errors, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: errors.append(line.text))
        page.on("request", lambda request: requests.append(request.url))
        visit(page, server)
        yield page
    assert [error for error in errors if "Failed to load resource" not in str(error)] == []
    assert all(url.startswith(("http://127.0.0.1:", "data:", "blob:")) for url in requests)


def visit(page, server):
    page.goto(server.url)
    expect(page.get_by_text(wording.STATUS)).to_be_visible()


def choose(page, files):
    chosen = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    page.locator("#files").set_input_files(chosen)


def answer(examined):
    (left, top), result = examined.scan.origin, examined.result
    curves = {line.name: [None] * left + list(truth().boundaries[line] + top) for line in Boundary}
    image = b64encode(encode(examined.scan.pixels)).decode()
    return result.model_copy(update={"image": image, "boundaries": curves}).model_dump_json()


def show(page, examined, name="scan.png"):
    page.route("**/diagnose", lambda route: route.fulfill(body=answer(examined)), times=1)
    choose(page, {name: b"\x89PNG"})
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(region(page, "Outcome")).to_be_visible()


def drop(page, *paths):
    """As from the desktop, which alone can drop a folder."""
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    browser = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 300, "data": data})


def names(page):
    return page.locator("#scans b")


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def state_eye(page, eye):
    page.get_by_text("State the eye").click()
    page.get_by_label("Eye", exact=True).select_option(eye)
    page.get_by_role("button", name="Analyse again").click()
    expect(region(page, "Outcome")).to_contain_text(eye)


def saved(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label, exact=True).click()
    return Path(download.value.path()).read_bytes()


@pytest.mark.parametrize("outcome", Outcome)
def test_each_outcome_is_told_in_words(page, outcome):
    show(page, examination(outcome))
    verdict, graded = wording.VERDICTS[outcome], outcome is not Outcome.UNGRADABLE
    for text in (verdict.headline, verdict.action, verdict.meaning):
        expect(region(page, "Outcome")).to_contain_text(text)
    expect(page.get_by_role("navigation")).to_contain_text(verdict.label)
    expect(region(page, "Advice")).to_contain_text(examinations.NOTE.advice)
    expect(page.get_by_text(examinations.PROBLEM.advice)).to_have_count(int(not graded))
    expect(page.get_by_text(examinations.MODEL.intended_use)).to_be_visible()
    expect(page.locator(".band")).to_have_count(12 * graded)
    expect(page.locator("tbody tr")).to_have_count(12 * graded)


def test_the_tint_follows_the_marker_and_the_boundaries_switch_off(page):
    show(page, examination())
    nfl = page.locator(".band").first
    expect(page.locator("tbody tr").first).to_contain_text("2%98%50%25%75%")
    expect(nfl).to_have_attribute("fill", "rgb(33 110 223 / 0.45)")
    page.get_by_label("Tint").select_option("Thickness")
    expect(nfl).to_have_attribute("fill", "rgb(223 48 52 / 0.45)")
    page.get_by_label("Tint").select_option("None")
    expect(nfl).to_have_attribute("fill", "transparent")
    expect(page.locator(".boundaries")).to_be_visible()
    page.get_by_label("Boundaries").uncheck()
    expect(page.locator(".boundaries")).to_be_hidden()


def test_a_screenshots_layers_lie_on_its_b_scan(page):
    show(page, changed(in_screenshot(examination()), scan={"through_fovea": False}))
    ilm = page.locator(".boundaries path").first.get_attribute("d")
    assert ilm.startswith(f"M0,{truth().boundaries[0, 0]:.2f} ")
    expect(region(page, "Outcome")).to_contain_text("passes beside")


def test_the_profile_is_in_micrometres_when_they_are_known(page):
    show(page, examination(dicom=True))
    page.get_by_label("Profile of").select_option("ONL")
    um = 3.9 * (truth().boundaries[6] - truth().boundaries[5])
    expect(region(page, "Thickness profile")).to_contain_text(f"to {um.max():.0f} µm")


@pytest.mark.parametrize(("eye", "nasal_is_right"), [("R", True), ("L", False)])
def test_the_grid_puts_the_nasal_side_toward_the_nose(page, eye, nasal_is_right):
    show(page, changed(as_volume(examination()), scan={"laterality": eye}))
    nasal, temporal = (
        page.get_by_label(label).bounding_box()["x"]
        for label in ("inner nasal: 303", "inner temporal: 305")
    )
    assert (nasal > temporal) == nasal_is_right
    expect(page.get_by_label("outer inferior: n/a")).to_be_visible()


def test_names_and_answers_stay_text(page):
    examined = examination()
    quality = examined.result.quality.model_copy(
        update={"notes": [QualityIssue(code="note", advice=MARKUP)]}
    )
    grade = Grade(label=MARKUP, probabilities={MARKUP: 1})
    show(page, changed(examined, quality=quality, grade=grade, id=MARKUP), name=MARKUP)
    assert page.locator("main").inner_text().count(MARKUP) == 4
    expect(page.locator("img[src=x]")).to_have_count(0)


@pytest.mark.parametrize("width", [390, 768, 1280])
def test_nothing_overflows_from_phone_width_up(page, width):
    page.set_viewport_size({"width": width, "height": 1024})
    show(page, as_volume(examination(dicom=True)), name="long" * 60)
    for selector in ("html", ".scrolls"):
        assert page.locator(selector).evaluate("box => box.scrollWidth <= box.clientWidth")


def test_several_files_are_analysed_past_a_bad_one(page):
    choose(page, {"notes.txt": b"no scan", "eye.dcm": opt_dicom(truth().pixels, laterality="L")})
    expect(page.get_by_text("This file was not analysed")).to_be_visible()
    page.get_by_role("button", name="eye.dcm").click()
    expect(region(page, "Outcome")).to_contain_text("Left")
    expect(region(page, "Save a report")).to_contain_text(
        f"Filed under {PATIENT_ID}, from the file"
    )
    assert saved(page, "DICOM PDF")[128:132] == saved(page, "DICOM SR")[128:132] == b"DICM"
    page.get_by_role("button", name="Clear all").click()
    expect(page.locator("#welcome")).to_be_visible()


def test_a_dropped_image_takes_stated_facts_into_its_reports(page):
    files = page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes.split(","))], "eye.png"));
            return transfer;
        }""",
        ",".join(map(str, simulated_png())),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": files})
    page.get_by_text("State the eye").click()
    page.get_by_label("Eye", exact=True).select_option("Left")
    page.get_by_label("Depth, µm").fill("3.9")
    page.get_by_role("button", name="Analyse again").click()
    expect(region(page, "Layers")).to_contain_text("Thickness, µm")
    expect(page.get_by_role("button", name="DICOM SR")).to_have_count(0)
    page.get_by_label("Patient ID").fill("P-7")
    expect(region(page, "Save a report")).to_contain_text("Filed under P-7")
    observation = json.loads(saved(page, "FHIR"))["entry"][1]["resource"]
    assert observation["subject"]["identifier"]["value"] == "P-7"
    assert observation["bodySite"]["text"] == "Left retina"
    assert saved(page, "PDF").startswith(b"%PDF")


@pytest.mark.parametrize(
    ("sample", "label"),
    [
        ("Healthy", "No signs of DR"),
        ("Oedema", "Signs of DR"),
        ("Wet AMD", "Other abnormality"),
        ("Weak signal", "Ungradable"),
    ],
)
def test_each_sample_shows_the_outcome_that_it_is_named_for(page, sample, label):
    page.get_by_role("button", name=sample).click()
    expect(region(page, "Outcome")).to_be_visible()
    assert page.locator("#worklist small").inner_text().startswith(label)


def test_the_volume_sample_has_a_grid(page):
    page.get_by_role("button", name="Volume").click()
    expect(region(page, "ETDRS grid")).to_be_visible()


def test_it_works_by_keyboard(page):
    def tab_to(target):
        for _ in range(20):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reached {target}")

    tab_to(page.get_by_role("button", name="Healthy"))
    page.keyboard.press("Enter")
    expect(region(page, "Outcome")).to_be_visible()
    tab_to(page.get_by_role("button", name="PDF", exact=True))
    tab_to(page.get_by_label("Boundaries"))
    page.keyboard.press("Space")
    expect(page.locator(".boundaries")).to_be_hidden()
    tab_to(page.locator("tbody tr").nth(1))
    expect(page.locator(".layers .readout")).to_contain_text("Ganglion cell layer")


def test_the_reasons_and_lesions_lead_and_fit_the_first_screen(page):
    show(page, with_fluid(in_screenshot(examination())))
    for text in ("Refer, high priority", "Referred for intraretinal fluid", "494 µm, above normal"):
        expect(region(page, "Outcome")).to_contain_text(text)
    expect(region(page, "Findings")).to_contain_text("centre-involving, 0.055 mm²")
    lesion = region(page, "B-scan").locator(".lesion")
    expect(lesion).to_have_attribute("points", "220,200 260,200 260,230 220,230")
    expect(region(page, "B-scan")).to_be_in_viewport(ratio=1)


def test_another_scan_opens_at_its_verdict(page):
    show(page, examination(), "one.png")
    page.locator("tbody tr").last.scroll_into_view_if_needed()
    expect(region(page, "Outcome")).not_to_be_in_viewport()
    show(page, examination(), "two.png")
    expect(region(page, "Outcome")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("width", [390, 1280])
def test_the_layer_in_focus_stays_in_view(page, width):
    page.set_viewport_size({"width": width, "height": 720})
    show(page, examination())
    for row in (page.locator("tbody tr").last, page.locator("tbody tr").first):
        row.focus()
        expect(page.locator(".layers .stage")).to_be_in_viewport(ratio=0.99)
        row.click(trial=True)  # Nothing covers it.


def test_a_fault_of_the_export_is_told_in_the_users_words(page):
    problem = QualityIssue(code="false_colour", advice="Send `axial_um`.")
    quality = Quality(score=0, problems=[problem])
    show(page, changed(examination(Outcome.UNGRADABLE), quality=quality))
    expect(region(page, "Outcome")).to_contain_text("Export the scan again")
    expect(region(page, "Advice")).to_contain_text("Send the pixel depth.")
    expect(region(page, "The scan, shown in grey")).to_be_visible()


def test_a_volume_scrolls_with_no_new_upload(page):
    volume, jpeg = with_fluid(as_volume(examination())), encode(truth().pixels[::8, ::8], "JPEG")
    frames = [
        FrameResult(
            frame=number,
            findings=volume.result.findings[:1] if number == 24 else [],
            lesions=volume.result.lesions if number == 24 else [],
            line=((0, number), (48, number)),
            image=b64encode(jpeg).decode(),
        )
        for number in range(49)
    ]
    show(page, changed(volume, frames=frames))
    viewer, uploads = region(page, "B-scan"), []
    page.on("request", lambda request: request.method == "POST" and uploads.append(request))
    expect(viewer).to_contain_text("Frame 25 of 49 · Intraretinal fluid")
    expect(page.locator(".mark")).to_have_count(1)
    expect(page.get_by_label("outer superior: 306, thick")).to_be_visible()
    viewer.get_by_role("group").hover()
    page.mouse.wheel(0, 100)
    expect(viewer).to_contain_text("Frame 26 of 49")
    expect(viewer.locator(".lesion")).to_have_count(0)
    viewer.get_by_role("group").press("ArrowDown")
    expect(page.locator(".current-line")).to_have_attribute("d", "M-3000,250 3000,250")
    page.get_by_role("button", name="1 of 49 frames").first.click()
    expect(viewer.locator(".lesion")).to_have_count(1)
    assert uploads == []


def test_the_worklist_is_by_priority_and_can_be_filtered_and_thinned(page):
    long = f"{'export_' * 20}OS_0042.png"
    show(page, examination(Outcome.NO_DR), "clear.png")
    show(page, examination(Outcome.UNGRADABLE), "retake.png")
    show(page, changed(examination(), priority=Priority.NORMAL), "refer.png")
    show(page, with_fluid(examination()), long)
    expect(names(page)).to_contain_text(["OS_0042.png", "refer.png", "retake.png", "clear.png"])
    page.get_by_role("button", name="Ungradable 1").click()
    expect(names(page)).to_have_text(["retake.png"])
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("button", name="All 3")).to_have_attribute("aria-pressed", "true")
    with page.expect_event("dialog") as warning:
        page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    warning.value.dismiss()  # Chromium can crash if its context is closed under an open dialog.


def test_a_report_is_of_the_scan_on_screen_though_its_file_is_overwritten(page, tmp_path):
    export = tmp_path / "export.jpg"
    export.write_bytes(encode(simulate(6, Condition.OEDEMA).pixels, "JPEG", quality=95))
    page.locator("#files").set_input_files(export)
    expect(region(page, "Outcome")).to_contain_text("Referred for")
    before, stamp = json.loads(saved(page, "FHIR"))["entry"][0], export.stat()
    export.write_bytes(encode(truth().pixels, "JPEG").ljust(stamp.st_size, b"\0"))
    os.utime(export, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # Or Chromium would notice.
    after = json.loads(saved(page, "FHIR"))["entry"][0]
    assert after["resource"]["conclusion"] == before["resource"]["conclusion"]
    assert after["fullUrl"] == before["fullUrl"]


def test_trying_again_repeats_what_was_stated_and_keeps_the_result_meanwhile(page):
    page.route("**/diagnose", lambda route: route.abort(), times=1)
    choose(page, {"eye.png": simulated_png()})
    expect(page.locator("main")).to_contain_text("could not be sent")
    page.get_by_role("button", name="Try again").click()
    page.get_by_text("State the eye").click()
    page.get_by_label("Eye", exact=True).select_option("Left")
    page.route("**/diagnose", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Analyse again").click()
    expect(page.locator("main")).to_contain_text("The result below is the earlier one")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    expect(region(page, "Outcome")).to_contain_text("Not stated")
    page.get_by_role("button", name="Try again").click()
    expect(region(page, "Outcome")).to_contain_text("Left")


def test_a_busy_service_is_waited_for_as_long_as_it_says(page):
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    busy = {"status": 503, "headers": {"Retry-After": "30"}, "json": {"code": "overloaded"}}
    page.route("**/diagnose", lambda route: route.fulfill(**busy), times=1)
    choose(page, {"eye.png": simulated_png()})
    expect(page.locator("main")).to_contain_text("The service is busy")
    uploads = []
    page.on("request", lambda request: uploads.append(request))
    page.clock.run_for(29_000)
    assert uploads == []
    page.clock.run_for(1_000)
    expect(region(page, "Outcome")).to_be_visible()


@pytest.mark.parametrize("button", ["Cancel all", "Clear all"])
def test_a_request_that_hangs_holds_up_nothing_once_given_up(page, button):
    page.route("**/diagnose", lambda route: None, times=1)
    with page.expect_request("**/diagnose"):
        choose(page, {"one.png": simulated_png(), "two.png": simulated_png()})
    page.get_by_role("button", name=button).click()
    expect(page.locator("#scans .failed")).to_have_count(2 if button == "Cancel all" else 0)
    choose(page, {"three.png": simulated_png()})
    expect(region(page, "Outcome")).to_be_visible()


def test_a_request_that_hangs_is_given_up_in_time(page):
    page.clock.install()
    page.route("**/diagnose", lambda route: None, times=1)
    with page.expect_request("**/diagnose"):
        choose(page, {"eye.png": simulated_png()})
    page.clock.run_for("03:00")
    expect(page.locator("main")).to_contain_text("did not answer in time")


def test_a_save_that_fails_is_told_though_another_scan_is_open(page):
    show(page, examination(), "one.png")
    show(page, examination(), "two.png")
    held = []
    page.route("**/diagnose", lambda route: held.append(route))
    with page.expect_request("**/diagnose"):
        page.get_by_role("button", name="PDF").click()
    page.get_by_role("button", name="one.png").click()
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("The PDF report of two.png was not saved")


@pytest.mark.parametrize("packed", [False, True], ids=["folder", "ZIP"])
def test_a_dropped_study_gives_one_entry_a_volume(page, tmp_path, packed):
    frames = [truth().pixels] * 3
    files = {f"heyex/{name.split('/')[-1]}": data for name, data in heyex_files(frames).items()}
    for eye in "RL":
        series = series_files(split(opt_dataset(frames, eye)))
        files |= {f"{name}{eye}": data for name, data in series.items()}
    for name, data in ({"study.zip": zipped(files)} if packed else files).items():
        path = tmp_path / "study" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    drop(page, path if packed else tmp_path / "study")
    expect(names(page).filter(has_text="DICOM (3 files)")).to_have_count(2)
    expect(page.locator("#scans :is(.waiting, .failed)")).to_have_count(0)
    expect(names(page)).to_have_count(3)
    for name in names(page).all():
        name.click()
        expect(region(page, "B-scan")).to_contain_text("of 3")


def test_frames_that_become_a_volume_keep_their_stated_eye_and_typed_id(page):
    frames = split(opt_dataset([truth().pixels] * 2, "", PatientID=""))
    choose(page, dict(zip(("one", "two"), series_files(frames).values(), strict=True)))
    for name in ("one", "two"):
        page.get_by_role("button", name=f"{name} No signs").click()
        if name == "one":
            page.get_by_label("Patient ID").fill("P-7")
        state_eye(page, "Left")
    expect(names(page)).to_have_text(["one (2 files)"])
    expect(region(page, "B-scan")).to_contain_text("of 2")
    expect(region(page, "Outcome")).to_contain_text("Left")
    expect(region(page, "Save a report")).to_contain_text("Filed under P-7")


def zips():
    """Each with the entries that it should become."""
    frames, image = [truth().pixels] * 2, {"other.png": simulated_png()}
    series = series_files(split(opt_dataset(frames)))
    right, left = (heyex_files(frames, eye) for eye in "RL")
    left = {name.replace(".tif", "L.tif"): data for name, data in left.items()}
    second = re.search(b"<Series>.*</Series>", left["export.xml"])[0].replace(b".tif", b"L.tif")
    both = right["export.xml"].replace(b"</Study>", second + b"</Study>")
    unscaled = right | {"export.xml": right["export.xml"].replace(b"ScaleX", b"Other")}
    raw = opt_dicom(frames[0], SOPClassUID=uid.RawDataStorage)
    return {
        "DICOM and an image": (series | image, ["a.zip", "a.zip/other.png"]),
        "HEYEX and an image": (right | image, ["a.zip", "a.zip/other.png"]),
        "HEYEX without a scale, and an image": (unscaled | image, ["a.zip", "a.zip/other.png"]),
        "raw data and an image": ({"raw": raw} | image, ["a.zip/raw", "a.zip/other.png"]),
        "a ZIP in a ZIP": ({"b.zip": zipped(image)}, ["a.zip/b.zip/other.png"]),
        "HEYEX of both eyes": (
            right | left | {"export.xml": both},
            [f"a.zip/export.xml (series {number})" for number in (1, 2)],
        ),
    }


def test_every_scan_in_a_zip_is_examined(page):
    for kind, (files, expected) in zips().items():
        choose(page, {"a.zip": zipped(files)})
        expect(names(page), kind).to_have_text(expected)
        expect(page.locator("#scans .no_dr"), kind).to_have_count(len(expected) - ("raw" in files))
        page.get_by_role("button", name="Clear all").click()


def test_scans_filed_under_different_ids_make_no_visit(page):
    choose(page, {"eye.dcm": opt_dicom(truth().pixels)})
    for name, typed in (("os.png", "P-1"), ("od.png", "P-2")):
        choose(page, {name: simulated_png()})
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        page.get_by_label("Patient ID").fill(typed)
    page.get_by_role("button", name="Add the other eye").click()
    for other, ids in (("os.png", "P-1, P-2"), ("eye.dcm", f"P-2, {PATIENT_ID}")):
        page.get_by_label(f"{other},").select_option("Today")
        page.get_by_role("button", name="Show the visit").click()
        expect(page.get_by_role("alert")).to_contain_text(f"different patient IDs: {ids}.")
        page.get_by_label(f"{other},").select_option("Leave out")
    expect(names(page)).to_have_count(3)
    page.get_by_role("button", name="Show the visit").click()
    expect(page.get_by_role("heading", name="Visit: od.png")).to_be_visible()
    expect(region(page, "Save a report")).to_contain_text("Filed under P-2")


def test_a_visit_shows_both_eyes_and_the_change_and_has_one_report(page):
    well, ill = (encode(simulate(6, each).pixels) for each in (Condition.HEALTHY, Condition.OEDEMA))
    for name, scan, eye in (("old", well, "Right"), ("os", well, "Left"), ("od", ill, "Right")):
        choose(page, {f"{name}.png": scan})
        expect(page.get_by_role("heading", name=f"{name}.png")).to_be_visible()
        state_eye(page, eye)
    page.get_by_role("button", name="Add the other eye").click()
    page.get_by_label("os.png, Left eye").select_option("Today")
    page.get_by_label("old.png, Right eye").select_option("Earlier")
    page.get_by_role("button", name="Show the visit").click()
    expect(region(page, "Change since the earlier scan")).to_contain_text("Intraretinal fluid")
    right, left = (region(page, f"{eye} eye").bounding_box() for eye in ("Right", "Left"))
    assert (right["y"], right["x"] < left["x"]) == (left["y"], True)
    text = run("pdftotext", "-", "-", input=saved(page, "PDF")).stdout
    assert b"Right eye: " in text
    assert b"Left eye: " in text


def test_the_visit_sample_has_a_change(page):
    page.get_by_role("button", name="Visit").click()
    expect(region(page, "Change since the earlier scan")).to_contain_text("beyond")


def test_it_asks_for_a_key_once_and_stores_it_nowhere(page):
    def enter(key):
        page.get_by_label("API key", exact=True).fill(key)
        page.keyboard.press("Enter")

    with running_server(env={"OCTDR_API_KEYS": "right"}) as guarded:
        visit(page, guarded)
        choose(page, {"one.png": simulated_png(), "two.png": simulated_png()})
        page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
        expect(page.locator("#worklist small")).to_have_text(["Not analysed"] * 2)
        page.get_by_role("button", name="Retry all").click()
        enter("wrong")
        expect(page.get_by_text("not accepted")).to_be_visible()
        enter("right")
        expect(page.locator("#scans :is(.waiting, .failed)")).to_have_count(0)
        assert saved(page, "Image").startswith(b"\x89PNG")
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie") == "0"


def test_the_api_docs_save_a_report_and_show_a_thickness_map(browser, server):
    volume = httpx.get(f"{server.url}/review/samples/volume", timeout=120).content
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.url}/docs")
        page.get_by_role("button", name="POST /diagnose").first.click()
        page.get_by_role("button", name="Try it out").click()
        file = {"name": "scan", "mimeType": "", "buffer": volume}
        page.locator("input[type=file]").set_input_files(file)
        page.locator("[data-param-name=include] select").select_option("thickness_map")
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"inner_nasal"')
        page.locator("[data-param-name=format] select").select_option("pdf")
        page.get_by_role("button", name="Execute").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download file").click()
        run("pdfinfo", download.value.path())
