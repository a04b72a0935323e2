"""The review page in Chromium. Tests of one outcome's look answer /diagnose themselves."""

import json
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from octdr.pipeline import presentation
from octdr.reporting import wording
from octdr.result import Grade, Outcome, QualityIssue
from tests.dicoms import opt_dicom
from tests.reporting import examinations
from tests.reporting.examinations import as_volume, changed, examination, in_screenshot, truth
from tests.reporting.tools import require, run
from tests.scans import simulated_png
from tests.server import running_server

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
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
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


def show(page, examined, name="scan.png"):
    image = presentation.image(examined.scan)
    answer = examined.result.model_copy(update={"image": image}).model_dump_json()
    page.route("**/diagnose?*", lambda route: route.fulfill(body=answer), times=1)
    choose(page, {name: b"scan"})
    expect(region(page, "Outcome")).to_be_visible()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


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


@pytest.mark.parametrize("width", [768, 1024, 1440])
def test_nothing_overflows_from_tablet_width_up(page, width):
    page.set_viewport_size({"width": width, "height": 1024})
    show(page, as_volume(examination(dicom=True)), name="long" * 60)
    for selector in ("html", ".scrolls"):
        assert page.locator(selector).evaluate("box => box.scrollWidth <= box.clientWidth")


def test_several_files_are_analysed_past_a_bad_one(page):
    choose(page, {"notes.txt": b"no scan", "eye.dcm": opt_dicom(truth().pixels, laterality="L")})
    expect(page.get_by_text("This file was not analysed")).to_be_visible()
    page.get_by_role("button", name="eye.dcm").click()
    expect(region(page, "Outcome")).to_contain_text("Left")
    assert saved(page, "DICOM SR")[128:132] == b"DICM"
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
    tab_to(page.get_by_label("Boundaries"))
    page.keyboard.press("Space")
    expect(page.locator(".boundaries")).to_be_hidden()
    tab_to(page.locator("tbody tr").nth(1))
    expect(page.locator(".readout")).to_contain_text("Ganglion cell layer")
    tab_to(page.get_by_role("button", name="PDF"))


def test_a_failed_request_can_be_tried_again(page):
    page.route("**/diagnose?*", lambda route: route.abort(), times=1)
    choose(page, {"eye.png": simulated_png()})
    expect(page.locator("main")).to_contain_text("could not be sent")
    page.get_by_role("button", name="Try again").click()
    expect(region(page, "Outcome")).to_be_visible()


def test_it_asks_for_a_key_once_and_stores_it_nowhere(page):
    def enter(key):
        page.get_by_label("API key", exact=True).fill(key)
        page.keyboard.press("Enter")

    with running_server(env={"OCTDR_API_KEYS": "right"}) as guarded:
        visit(page, guarded)
        choose(page, {"one.png": simulated_png(), "two.png": simulated_png()})
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#worklist small")).to_have_text(["Not analysed"] * 2)
        page.get_by_role("button", name="Try again").click()
        enter("wrong")
        expect(page.get_by_text("not accepted")).to_be_visible()
        enter("right")
        expect(region(page, "Outcome")).to_be_visible()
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
