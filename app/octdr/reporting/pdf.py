"""A one-page report to print or to attach to a record."""

import io
from datetime import UTC, datetime

from PIL import Image as Picture
from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.platypus import (
    BaseDocTemplate,
    Flowable,
    Frame,
    Image,
    KeepInFrame,
    PageTemplate,
    Spacer,
)

from octdr.arrays import Pixels
from octdr.pipeline import Examination
from octdr.reporting import facts, overlay, palette, wording
from octdr.reporting.filing import file_under
from octdr.reporting.pdf_figures import etdrs_grid, layer_table, tint_scale
from octdr.reporting.pdf_style import MARGIN, WIDTH, Style, colour, columns, rule, text
from octdr.result import Outcome, Result

GUTTER = 10
SCAN_SIZE = ((WIDTH - GUTTER) / 2, 180)
PIXELS_PER_POINT = 3.5
"""About 250 dots an inch."""
GRID_WIDTH = 140

rl_config.useA85 = False  # Encoding the pictures as ASCII would take most of the time.


def write(examination: Examination, subject: str | None) -> bytes:
    result, filing = examination.result, file_under(examination, subject)
    story = [
        *_heading(),
        *_facts(facts.record(result.scan, filing)),
        *_verdict(result),
        *_facts(facts.assessment(result)),
        *_advice(result),
        *_scans(examination),
        *_measurements(result),
        *_small_print(result),
    ]
    buffer = io.BytesIO()
    document = BaseDocTemplate(buffer, pagesize=A4, title="OCT report", creator="octdr", lang="en")
    height = A4[1] - 2 * MARGIN
    document.addPageTemplates(
        PageTemplate(frames=[Frame(MARGIN, MARGIN, WIDTH, height, 0, 0, 0, 0)])
    )
    # Shrinking keeps the report to one page however much advice there is.
    document.build([KeepInFrame(WIDTH, height, story, mode="shrink")])
    return buffer.getvalue()


def _heading() -> list[Flowable]:
    title = text("OCT analysis for diabetic retinopathy", Style.TITLE)
    return [title, text(f"Preliminary. {wording.STATUS}", Style.MUTED), rule()]


def _facts(shown: list[facts.Fact]) -> list[Flowable]:
    cells = [[text(fact.label, Style.SMALL), text(fact.text, Style.STRONG)] for fact in shown]
    # Wider for longer text, but so that no one value squeezes out the others.
    weights = [min(max(len(fact.label), len(fact.text)), 30) + 6 for fact in shown]
    widths = [WIDTH * weight / sum(weights) for weight in weights]
    return [columns(cells, widths)] if shown else []


def _verdict(result: Result) -> list[Flowable]:
    verdict = wording.VERDICTS[result.outcome]
    cells = [text(verdict.headline, Style.BANNER), text(verdict.action, Style.BANNER_END)]
    banner = columns(cells, [0.68 * WIDTH, 0.32 * WIDTH], padding=10)
    banner.setStyle([("BACKGROUND", (0, 0), (-1, -1), colour(palette.OUTCOMES[result.outcome]))])
    return [Spacer(0, 12), banner, Spacer(0, 7), text(wording.meaning(result)), Spacer(0, 9)]


def _advice(result: Result) -> list[Flowable]:
    story = []
    for title, found in (("What to do", result.quality.problems), ("Notes", result.quality.notes)):
        if found:
            story += [text(title, Style.HEADING), *(text(f"• {one.advice}") for one in found)]
    return story


def _scans(examination: Examination) -> list[Flowable]:
    width, height = SCAN_SIZE
    if examination.result.outcome is Outcome.UNGRADABLE:
        rows, across = examination.scan.pixels.shape
        height = WIDTH * min(max(rows / across, 0.3), 0.7)
        whole = overlay.view(examination, round(2 * WIDTH), round(2 * height))
        return [text("The scan as received", Style.HEADING), _image(whole.grey, WIDTH, height)]
    size = round(width * PIXELS_PER_POINT), round(height * PIXELS_PER_POINT)
    shown = overlay.view(examination, *size, close=True)
    plain = [text("B-scan, around the retina", Style.HEADING), _image(shown.grey, width, height)]
    tinted = [
        text("Layers tinted by DR probability", Style.HEADING),
        _image(overlay.paint(shown, examination), width, height),
        tint_scale(width),
    ]
    return [Spacer(0, 12), columns([plain, tinted], [width + GUTTER, width])]


def _image(pixels: Pixels, width: float, height: float) -> Flowable:
    buffer = io.BytesIO()
    Picture.fromarray(pixels).save(buffer, "JPEG", quality=90, subsampling=0)
    buffer.seek(0)
    return Image(buffer, width, height)


def _measurements(result: Result) -> list[Flowable]:
    if result.outcome is Outcome.UNGRADABLE:
        return []
    title = text("Layers", Style.HEADING)
    if result.thickness_map is None:
        return [title, layer_table(result.layers, WIDTH)]
    table_width = WIDTH - GRID_WIDTH - GUTTER
    table = [title, layer_table(result.layers, table_width)]
    grid = [
        text("Retinal thickness, µm", Style.HEADING),
        etdrs_grid(result.thickness_map.etdrs["retina"], result.scan.laterality, GRID_WIDTH),
        text("ILM to BM, by ETDRS subfield.", Style.SMALL),
    ]
    return [Spacer(0, 6), columns([table, grid], [table_width + GUTTER, GRID_WIDTH])]


def _small_print(result: Result) -> list[Flowable]:
    trace = f"Written {datetime.now(UTC):%Y-%m-%d %H:%M} UTC. Request {result.id}."
    return [rule(), text(wording.provenance(result.model), Style.SMALL), text(trace, Style.SMALL)]
