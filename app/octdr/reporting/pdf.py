"""A report to print or to attach to a record: a page for each scan, after one for a visit."""

import io
from dataclasses import replace
from datetime import UTC, datetime

from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.platypus import (
    Flowable,
    HRFlowable,
    KeepInFrame,
    PageBreak,
    SimpleDocTemplate,
    Spacer,
)

from octdr.pipeline import Examination, VisitExamination
from octdr.pipeline.visit import EyeExamination
from octdr.reading.patient import scan_date
from octdr.reporting import drawing, palette, wording
from octdr.reporting import pdf_figures as figures
from octdr.reporting.filing import Examined, Filing, deciding_scan, file_under, scans_of
from octdr.reporting.pdf_figures import Style, columns, text
from octdr.result import Outcome, Result, ScanInfo

MARGIN, GUTTER = 40, 10
WIDTH, HEIGHT = A4[0] - 2 * MARGIN, A4[1] - 2 * MARGIN
SCAN_HEIGHT, EYE_HEIGHT, TINT_WIDTH, TINT_HEIGHT = 190, 130, 170, 150
PIXELS_PER_POINT = 2.5
"""180 dots an inch, which is finer than most B-scans at this size."""

Story = list[Flowable]

rl_config.useA85 = False  # Encoding the pictures as ASCII would take most of the time.


def write(examined: Examined, subject: str | None) -> bytes:
    filing, scans = file_under(examined, subject), scans_of(examined)
    pages = _visit_pages(examined, filing) if isinstance(examined, VisitExamination) else []
    pages += [_scan_page(scan, replace(filing, scanned=scan_date(scan.scan))) for scan in scans]
    written = f"Written {datetime.now(UTC):%Y-%m-%d %H:%M} UTC. Request {examined.result.id}."
    notices = [wording.provenance(scans[0].result.model)]
    if any(map(figures.asian_font, filing.patient_id or "")):
        notices.append("The patient ID needs a viewer that has Chinese, Japanese or Korean fonts.")
    story = []
    for number, page in enumerate(pages, 1):
        lines = [*notices, f"{written} Page {number} of {len(pages)}."]
        footer = [_rule(), *(text(line, Style.SMALL) for line in lines)]
        # Shrinking keeps each to one page however much advice there is.
        whole = [*_heading(examined.result), *page, *footer]
        story += [KeepInFrame(WIDTH, HEIGHT, whole, mode="shrink"), PageBreak()]
    buffer = io.BytesIO()
    margins = {f"{side}Margin": MARGIN - 6 for side in ("left", "right", "top", "bottom")}
    about = {"title": "OCT report", "creator": "octdr", "lang": "en"}
    SimpleDocTemplate(buffer, pagesize=A4, **margins, **about).build(story[:-1])  # It pads by 6.
    return buffer.getvalue()


def _visit_pages(visit: VisitExamination, filing: Filing) -> list[Story]:
    """The right eye on the left, as on a chart. Scans of unstated eyes may need more pages."""
    width, names = (WIDTH - GUTTER) / 2, wording.eye_names(visit.result)
    eyes = [_eye(eye, name, width) for eye, name in zip(visit.eyes, names, strict=True)]
    notes = [text(f"• {advice}") for advice in wording.advice(visit.result)]
    pairs = [
        columns([*eyes, []][at : at + 2], [width + GUTTER, width]) for at in range(0, len(eyes), 2)
    ]
    return [[_facts(_patient(filing)), *_verdict(visit.result), *notes, pair] for pair in pairs]


def _eye(eye: EyeExamination, name: str, width: float) -> Story:
    scan = deciding_scan(eye)
    result, verdict = scan.result, wording.verdict(eye.result)
    story = [
        Spacer(0, 8),
        _banner(f"{name}: {verdict.label}", eye.result, width),
        Spacer(0, 3),
        _picture(scan, width, EYE_HEIGHT, tinted=False),
    ]
    if len(eye.scans) > 1:
        story.append(
            text(f"One of this eye's {len(eye.scans)} scans. Each has a page.", Style.SMALL)
        )
    if result.outcome is Outcome.UNGRADABLE:
        return story + _advice(result)
    story += [text("Central thickness", Style.HEADING), text(wording.central_thickness(result))]
    story += _findings(result)
    if change := eye.result.change:
        day = max(filter(None, (scan_date(prior.scan) for prior in eye.priors)), default=None)
        story.append(text(f"Change since {day or 'the earlier scan'}", Style.HEADING))
        story += map(text, wording.change(change))
    return story + _map(result, 0.9 * SCAN_HEIGHT)


def _scan_page(examination: Examination, filing: Filing) -> Story:
    result = examination.result
    story = [_facts(_patient(filing) | _scan_facts(result.scan)), *_verdict(result)]
    if result.outcome is Outcome.UNGRADABLE:
        rows, across = examination.picture.shape
        height = WIDTH * min(max(rows / across, 0.3), 0.7)
        return [*story, *_advice(result), *_scan(examination, WIDTH, height)]
    if result.thickness_map:
        width = WIDTH - SCAN_HEIGHT - GUTTER
        cells = [_scan(examination, width, SCAN_HEIGHT), _map(result, SCAN_HEIGHT)]
        cells[0] += _findings(result)
        pictures = [Spacer(0, 10), columns(cells, [width + GUTTER, SCAN_HEIGHT])]
    else:
        pictures = [*_scan(examination, WIDTH, SCAN_HEIGHT), *_findings(result)]
    assessment = _facts(wording.assessment(result))
    return [*story, assessment, *pictures, *_advice(result), *_layers(examination)]


def _heading(judged: wording.Judged) -> Story:
    """A page may be read alone, so each one tells of an incomplete visit."""
    caveat = ": incomplete visit" if wording.is_incomplete(judged) else ""
    title = text(f"OCT analysis for diabetic retinopathy{caveat}", Style.TITLE)
    return [title, text(f"Preliminary. {wording.STATUS}", Style.SMALL), _rule()]


def _patient(filing: Filing) -> dict[str, str]:
    issuer = f" ({filing.issuer})" if filing.issuer else ""
    return {
        "Patient ID": filing.patient_id + issuer if filing.patient_id else wording.UNKNOWN,
        "Scanned": filing.scanned.isoformat() if filing.scanned else wording.UNKNOWN,
    }


def _scan_facts(scan: ScanInfo) -> dict[str, str]:
    return {
        "Eye": wording.eye(scan.laterality),
        "Image": f"{scan.width} x {scan.height} pixels",
        "Pixel depth": f"{scan.axial_um:.3g} µm" if scan.axial_um else wording.UNKNOWN,
    }


def _facts(facts: dict[str, str]) -> Flowable:
    cells = [[text(name, Style.SMALL), text(fact, Style.STRONG)] for name, fact in facts.items()]
    # Wider for longer text, but so that no one value squeezes out the others.
    weights = [min(max(0.8 * len(name), len(fact)), 40) + 4 for name, fact in facts.items()]
    return columns(cells, [WIDTH * weight / sum(weights) for weight in weights])


def _verdict(judged: wording.Judged) -> Story:
    banner = _banner(wording.verdict(judged).headline, judged, WIDTH)
    return [Spacer(0, 9), banner, Spacer(0, 5), text(wording.meaning(judged)), Spacer(0, 6)]


def _banner(headline: str, judged: wording.Judged, width: float) -> Flowable:
    """A narrow one has its action on a second line."""
    title, action = text(headline, Style.BANNER), wording.action(judged)
    if width < WIDTH:
        banner = columns([[title, text(action, Style.BANNER_NOTE)]], [width], padding=6)
    else:
        cells = [title, text(action, Style.BANNER_END)]
        banner = columns(cells, [0.66 * width, 0.34 * width], padding=8)
    ground = figures.colour(palette.OUTCOMES[judged.outcome])
    banner.setStyle([("BACKGROUND", (0, 0), (-1, -1), ground)])
    return banner


def _findings(result: Result) -> Story:
    lines = [
        text(wording.finding(each, result.scan.frames), key=palette.LESIONS.get(each.code))
        for each in result.findings
    ]
    return [text("Findings", Style.HEADING), *(lines or [text(wording.NO_FINDINGS)])]


def _advice(result: Result) -> Story:
    story = []
    for title, issues in (("What to do", result.quality.problems), ("Notes", result.quality.notes)):
        if lines := [text(f"• {wording.plain(issue.advice)}") for issue in issues]:
            story += [text(title, Style.HEADING), *lines]
    return story


def _scan(examination: Examination, width: float, height: float) -> Story:
    scan, graded = examination.result.scan, examination.result.outcome is not Outcome.UNGRADABLE
    title = "B-scan, around the retina" if graded else "The scan, shown in grey"
    frame = f": frame {scan.frame + 1} of {scan.frames}" if scan.frames > 1 else ""
    return [text(title + frame, Style.HEADING), _picture(examination, width, height, tinted=False)]


def _picture(examination: Examination, width: float, height: float, tinted: bool) -> Flowable:
    size = round(width * PIXELS_PER_POINT), round(height * PIXELS_PER_POINT)
    shown = drawing.view(examination, *size, close=True)
    return figures.image(drawing.paint(shown, examination, tinted), width, height)


def _map(result: Result, size: float) -> Story:
    if not result.thickness_map:
        return []
    ends = [f"{um} µm" for um in palette.MAP_RANGE_UM]
    return [
        text("Retinal thickness, ILM to BM", Style.HEADING),
        *figures.etdrs_grid(result.thickness_map, result, size),
        *figures.colour_scale(palette.MAP_SHADES, ends, size),
        text(wording.MAP_CAPTION, Style.SMALL),
    ]


def _layers(examination: Examination) -> Story:
    width = WIDTH - TINT_WIDTH - GUTTER
    tinted = [
        _picture(examination, TINT_WIDTH, TINT_HEIGHT, tinted=True),
        *figures.colour_scale(palette.TINT_STOPS, wording.TINT_ENDS, TINT_WIDTH),
    ]
    cells = [tinted, [figures.layer_table(examination.result.layers, width)]]
    title = text("Layers, tinted by DR probability", Style.HEADING)
    return [title, columns(cells, [TINT_WIDTH + GUTTER, width])]


def _rule() -> Flowable:
    return HRFlowable(WIDTH, thickness=0.6, color=figures.HAIRLINE, spaceBefore=7, spaceAfter=6)
