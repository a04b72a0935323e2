"""A comparison as tables of text, each figure with its interval."""

from octdr.evaluation.comparison.run import Comparison
from octdr.evaluation.comparison.scores import GroupComparison
from octdr.evaluation.tables import MEASURES, Table, shown

_SHARED = ("sensitivity", "specificity", "f1", "accuracy", "auc", "auc_within_sites")
COLUMNS = {name: MEASURES[name] for name in _SHARED} | {"against_default": "AUC difference"}


def comparison_tables(comparison: Comparison) -> list[Table]:
    detection, grading = comparison.detection, comparison.grading
    return [
        *(_table(f"Methods compared, DR against no DR: {c.group}", c) for c in detection),
        *(_table(f"Graders compared: {c.group} against the rest", c) for c in grading),
    ]


def _table(title: str, compared: GroupComparison) -> Table:
    return Table(
        f"{title} ({compared.positive_scans} scans against {compared.negative_scans})",
        ["Compares", "Method", *COLUMNS.values()],
        [
            [score.family, score.method, *(shown(getattr(score, name), True) for name in COLUMNS)]
            for score in compared.scores
        ],
    )
