"""An evaluation as tables of text, and as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from html import escape
from typing import NamedTuple

from octdr.bundle import Bundle, Part
from octdr.card import INTENDED_USE, Estimate, Figures, OutcomeCounts
from octdr.errors import InputError
from octdr.evaluation import comparison
from octdr.evaluation.evaluate import Evaluation, ScanPrediction
from octdr.evaluation.metrics import Curves, Points
from octdr.pipeline import Pipeline, privacy
from octdr.reading.sources import read_scan
from octdr.result import Outcome

HEADINGS = {
    "auc": "AUC",
    "auc_within_sites": "AUC within sites",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "background_auc": "Background AUC",
    "stack_auc_within_sites": "Stack alone, within sites",
    "f1": "F1",
    "accuracy": "Accuracy",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
}
HEADLINE_MEASURES = 5
FEW_GROUPS = 3
MAX_PICTURES = 60
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; margin: 2rem; color: #1b2733 }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #d5dce3; padding: .3rem .6rem; text-align: left }
.warning { background: #fff4d6; border-left: 4px solid #b97d00; padding: .4rem .8rem }
figure { display: inline-block; margin: .5rem 1.5rem .5rem 0 }
figure.error { width: 340px; vertical-align: top; overflow-wrap: anywhere; font-size: 13px }
img { width: 340px; height: 230px }
svg { width: 220px; font-size: 6px }
polyline, rect { fill: none; stroke: #b7c1cb; stroke-width: .5 }
.model { stroke: #0b5cad; stroke-width: 1.4 }
.control { stroke: #b4540a; stroke-width: 1; stroke-dasharray: 3 2 }
circle { fill: #0b5cad }
"""


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def evaluation_tables(evaluation: Evaluation, full: bool) -> list[Table]:
    """The short form, for a terminal, has fewer measures, and intervals only for a few groups."""
    recalls = [[grade, shown(recall, full)] for grade, recall in evaluation.grade_recall.items()]
    changes = [[view, f"{share:.1%}"] for view, share in evaluation.outcomes_changed.items()]
    outcomes = [[c.group, str(c.patients), *_shares(c.outcomes)] for c in evaluation.outcomes]
    at = []
    if values := evaluation.predictive_values:
        at = [[f"{values.prevalence:.1%}", shown(values.positive), shown(values.negative)]]
    tables = [
        _figures(evaluation.figures, full),
        Table("Predictive values", ["Prevalence of DR", "Of a referral", "Of no referral"], at),
        Table("Outcomes by true diagnosis", ["Group", "Patients", *Outcome], outcomes),
        _findings(evaluation.outcomes),
        Table("Grades of scans called dr", ["True grade", "Given that grade"], recalls),
        Table("Referrals changed by altering the image", ["Alteration", "Changed"], changes),
    ]
    if compared := evaluation.comparison:
        for each in compared.detection:
            tables.append(_methods(f"Methods compared, DR against no DR: {each.group}", each))
        for each in compared.grading:
            tables.append(_methods(f"Graders compared: {each.group} against the rest", each))
    return [table for table in tables if table.rows]


def old_against_new(new: Evaluation, old: Evaluation) -> Table:
    """A newly trained bundle's figures, and those of the bundle that it would replace."""
    earlier = {figures.group: figures for figures in old.figures}
    names = ("auc", "sensitivity", "specificity")
    pairs = {f.group: (earlier[f.group], f) for f in new.figures if f.group in earlier}
    rows = [
        [group, *(shown(getattr(figures, name), False) for name in names for figures in pair)]
        for group, pair in pairs.items()
    ]
    header = [f"{HEADINGS[name]}, {which}" for name in names for which in ("old", "new")]
    return Table("The old bundle as served, and the new one in folds", ["Group", *header], rows)


def shown(estimate: Estimate | None, interval: bool = True) -> str:
    if estimate is None:
        return "-"
    value = f"{estimate.value:.3f}"
    return f"{value} ({estimate.low:.3f} to {estimate.high:.3f})" if interval else value


def error_pictures(evaluation: Evaluation, bundle: Bundle) -> dict[str, bytes]:
    """For the first errors, by path, a JPEG of the frame that explains the verdict."""
    if not bundle.parts.get(Part.CLASSIFIER):
        return {}
    pipeline, pictures = Pipeline(bundle), {}
    for path in [scan.path for scan in evaluation.scans if scan.is_error][:MAX_PICTURES]:
        with suppress(OSError, InputError):
            pictures[path] = privacy.preview(pipeline.examine(read_scan(path)).shown)
    return pictures


def evaluation_page(evaluation: Evaluation, pictures: Mapping[str, bytes]) -> str:
    """All text is escaped."""
    scans = evaluation.scans
    errors = [_error(scan, pictures.get(scan.path)) for scan in scans if scan.is_error]
    ungraded = [[s.path, s.diagnosis, s.problem] for s in scans if s.outcome is Outcome.UNGRADABLE]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>octdr evaluation</title>',
        f"<style>{STYLE}</style><h1>octdr evaluation</h1><p>{escape(evaluation.method)} Brackets",
        "hold 95% intervals from a bootstrap over patients. An ungradable scan counts as wrong,",
        f"and is at the threshold for the AUC.</p><p>{INTENDED_USE}</p>",
        *(f'<p class="warning">{escape(warning)}</p>' for warning in evaluation.warnings),
        *map(_html_table, evaluation_tables(evaluation, full=True)),
        "<h2>ROC and reliability</h2><p>Solid: the model. Dashed: the background alone.</p>",
        *map(_plots, evaluation.curves),
        f"<h2>Errors: {len(errors)}</h2>",
        *errors,
        _html_table(Table("Scans without a verdict", ["File", "Diagnosis", "Cause"], ungraded)),
    ]
    return "\n".join(parts)


def _figures(groups: list[Figures], full: bool) -> Table:
    names = list(HEADINGS)[: None if full else HEADLINE_MEASURES]
    intervals = full or len(groups) <= FEW_GROUPS
    rows = [
        [
            f.group,
            f"{f.dr_scans} ({f.dr_patients})",
            f"{f.no_dr_scans} ({f.no_dr_patients})",
            str(f.ungradable),
            *(shown(getattr(f, name), intervals) for name in names),
        ]
        for f in groups
    ]
    sizes = ["Group", "DR scans (patients)", "No DR", "Ungradable"]
    return Table("DR against no DR", [*sizes, *(HEADINGS[name] for name in names)], rows)


def _findings(groups: list[OutcomeCounts]) -> Table:
    kinds = [kind for kind in groups[0].findings if any(c.findings[kind] for c in groups)]
    rows = [
        [c.group, *(f"{c.findings[kind] / sum(c.outcomes.values()):.1%}" for kind in kinds)]
        for c in groups
    ]
    return Table("Findings by true diagnosis", ["Group", *kinds], rows if kinds else [])


def _methods(title: str, group: comparison.GroupComparison) -> Table:
    columns = {name: HEADINGS[name] for name in comparison.MEASURES}
    columns["against_default"] = "AUC difference"
    rows = [[s.family, s.method, *(shown(getattr(s, n)) for n in columns)] for s in group.scores]
    title += f" ({group.positive_scans} scans against {group.negative_scans})"
    return Table(title, ["Compares", "Method", *columns.values()], rows)


def _shares(counts: dict[str, int]) -> list[str]:
    return [f"{count} ({count / sum(counts.values()):.1%})" for count in counts.values()]


def _error(scan: ScanPrediction, jpeg: bytes | None) -> str:
    image = f'<img alt="" src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">' if jpeg else ""
    reasons = f" for {', '.join(scan.reasons)}" if scan.reasons else ""
    caption = f"{scan.path}: labelled {scan.diagnosis}, called {scan.outcome}{reasons}"
    return f'<figure class="error">{image}<figcaption>{escape(caption)}</figcaption></figure>'


def _html_table(table: Table) -> str:
    lines = [("th", table.header), *(("td", row) for row in table.rows)]
    rows = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in lines)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<h2>{escape(table.title)}</h2><table>{body}</table>"


def _plots(curves: Curves) -> str:
    roc = _line(curves.background_roc, "control") + _line(curves.roc, "model")
    dots = "".join(
        f'<circle cx="{100 * x:.1f}" cy="{100 - 100 * y:.1f}" r="1.8"/>'
        for x, y in curves.reliability
    )
    plots = _axes(roc, "1 - specificity", "sensitivity")
    plots += _axes(_line(curves.reliability, "model") + dots, "predicted", "observed share with DR")
    return f"<figure><figcaption>{escape(curves.group)}</figcaption>{plots}</figure>"


def _axes(marks: str, across: str, up: str) -> str:
    return (
        f'<svg viewBox="-14 -4 118 120" role="img" aria-label="{up} against {across}">'
        f'<rect width="100" height="100"/>{_line([(0, 0), (1, 1)], "")}{marks}'
        f'<g text-anchor="middle"><text x="50" y="111">{across}</text>'
        f'<text transform="rotate(-90)" x="-50" y="-6">{up}</text>'
        '<text x="-3" y="106">0</text><text x="100" y="107">1</text>'
        '<text x="-4" y="3">1</text></g></svg>'
    )


def _line(points: Points, kind: str) -> str:
    path = " ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in points)
    return f'<polyline class="{kind}" points="{path}"/>'
