"""A report as one HTML page that needs no other file. All text is escaped."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape

from octdr.card import INTENDED_USE
from octdr.evaluation.curves import Curves, Points
from octdr.evaluation.report import Report, ScanPrediction
from octdr.evaluation.tables import Table, report_tables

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


def report_page(
    report: Report, more_tables: Sequence[Table] = (), pictures: Mapping[str, bytes] | None = None
) -> str:
    """`pictures` holds a JPEG for some of the errors, by path."""
    errors = [_error(s, (pictures or {}).get(s.path)) for s in report.scans if s.is_error]
    ungraded = [
        [scan.path, scan.diagnosis, scan.problem]
        for scan in report.scans
        if scan.outcome == "ungradable"
    ]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>octdr evaluation</title>',
        f"<style>{STYLE}</style><h1>octdr evaluation</h1><p>{escape(report.method)} Brackets hold",
        "95% intervals from a bootstrap over patients. An ungradable scan counts as wrong, and is",
        f"at the threshold for the AUC.</p><p>{INTENDED_USE}</p>",
        *(f'<p class="warning">{escape(warning)}</p>' for warning in report.warnings),
        *map(_table, [*report_tables(report, full=True), *more_tables]),
        "<h2>ROC and reliability</h2><p>Solid: the model. Dashed: the background alone.</p>",
        *map(_plots, report.curves),
        f"<h2>Errors: {len(errors)}</h2>",
        *errors,
        _table(Table("Scans without a verdict", ["File", "Diagnosis", "Cause"], ungraded)),
    ]
    return "\n".join(parts)


def _error(scan: ScanPrediction, jpeg: bytes | None) -> str:
    picture = (
        f'<img alt="" src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">' if jpeg else ""
    )
    reasons = f" for {', '.join(scan.reasons)}" if scan.reasons else ""
    caption = f"{scan.path}: labelled {scan.diagnosis}, called {scan.outcome}{reasons}"
    return f'<figure class="error">{picture}<figcaption>{escape(caption)}</figcaption></figure>'


def _table(table: Table) -> str:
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
