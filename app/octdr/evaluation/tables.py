"""A report's figures as tables of text, for the terminal and the HTML page alike."""

from typing import NamedTuple

from octdr.card import Estimate, Figures, OutcomeCounts
from octdr.evaluation.report import Report
from octdr.result import Outcome

MEASURES = {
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


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def report_tables(report: Report, full: bool) -> list[Table]:
    """The short form, for a terminal, has fewer measures, and intervals only for a few groups."""
    recalls = [[grade, shown(recall, full)] for grade, recall in report.grade_recall.items()]
    changes = [[view, f"{share:.1%}"] for view, share in report.outcomes_changed.items()]
    outcomes = [[c.group, str(c.patients), *_shares(c.outcomes)] for c in report.outcomes]
    values = report.predictive_values
    at = (
        [[f"{values.prevalence:.1%}", shown(values.positive, True), shown(values.negative, True)]]
        if values
        else []
    )
    tables = [
        _figures_table(report.figures, full),
        Table("Predictive values", ["Prevalence of DR", "Of a referral", "Of no referral"], at),
        Table("Outcomes by true diagnosis", ["Group", "Patients", *Outcome], outcomes),
        _findings_table(report.outcomes),
        Table("Grades of scans called dr", ["True grade", "Given that grade"], recalls),
        Table("Referrals changed by altering the image", ["Alteration", "Changed"], changes),
    ]
    return [table for table in tables if table.rows]


def side_by_side(new: Report, old: Report) -> Table:
    """A newly trained bundle's figures, and those of the bundle that it would replace."""
    earlier = {figures.group: figures for figures in old.figures}
    names = ("auc", "sensitivity", "specificity")
    rows = [
        [
            f.group,
            *(shown(getattr(each, n), False) for n in names for each in (earlier[f.group], f)),
        ]
        for f in new.figures
        if f.group in earlier
    ]
    header = [f"{MEASURES[name]}, {which}" for name in names for which in ("old", "new")]
    return Table("The old bundle as served, and the new one in folds", ["Group", *header], rows)


def shown(estimate: Estimate | None, interval: bool) -> str:
    if estimate is None:
        return "-"
    value = f"{estimate.value:.3f}"
    return f"{value} ({estimate.low:.3f} to {estimate.high:.3f})" if interval else value


def _figures_table(groups: list[Figures], full: bool) -> Table:
    names = list(MEASURES)[: None if full else HEADLINE_MEASURES]
    intervals = full or len(groups) <= FEW_GROUPS
    sizes = ["Group", "DR scans (patients)", "No DR", "Ungradable"]
    rows = [[*_sizes(f), *(shown(getattr(f, name), intervals) for name in names)] for f in groups]
    return Table("DR against no DR", [*sizes, *(MEASURES[name] for name in names)], rows)


def _findings_table(groups: list[OutcomeCounts]) -> Table:
    kinds = [kind for kind in groups[0].findings if any(c.findings[kind] for c in groups)]
    rows = [
        [c.group, *(f"{c.findings[kind] / sum(c.outcomes.values()):.1%}" for kind in kinds)]
        for c in groups
    ]
    return Table("Findings by true diagnosis", ["Group", *kinds], rows if kinds else [])


def _sizes(figures: Figures) -> list[str]:
    return [
        figures.group,
        f"{figures.dr_scans} ({figures.dr_patients})",
        f"{figures.no_dr_scans} ({figures.no_dr_patients})",
        str(figures.ungradable),
    ]


def _shares(counts: dict[str, int]) -> list[str]:
    return [f"{count} ({count / sum(counts.values()):.1%})" for count in counts.values()]
