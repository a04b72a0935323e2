"""The papers' methods, their variants and our default, measured on the same folds."""

from octdr.evaluation.comparison.run import ComparedReport, Comparison, compare, require_comparable
from octdr.evaluation.comparison.tables import comparison_tables

__all__ = ["ComparedReport", "Comparison", "compare", "comparison_tables", "require_comparable"]
