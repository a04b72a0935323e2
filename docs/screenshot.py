"""Remakes docs/review.png from the shipped models. Usage: python -m docs.screenshot"""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.server import running_server

SAMPLES = ("Healthy", "Wet AMD", "Weak signal", "Oedema")
"""The last is the one on show."""


def main() -> None:
    with running_server() as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.goto(server.url, wait_until="networkidle")
        for sample in SAMPLES:
            page.get_by_role("button", name=sample, exact=True).click()
            page.get_by_role("region", name="Outcome").wait_for()
        page.get_by_text("Filed under").wait_for()
        page.mouse.move(0, 0)
        box = page.get_by_role("region", name="Layers").bounding_box()
        assert box
        clip = {"x": 0, "y": 0, "width": 1400, "height": box["y"] + box["height"] + 13}
        picture = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))
    # A palette keeps the speckle from making the file large.
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        Path(__file__).with_name("review.png"), optimize=True
    )


if __name__ == "__main__":
    main()
