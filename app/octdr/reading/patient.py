"""Whose scan a file says it is, and of what day. None of this may reach a log or the JSON."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Self

from octdr.scan import Scan


@dataclass(frozen=True, repr=False)
class Patient:
    """What the file does not say is empty."""

    id: str
    birth_date: str
    names: frozenset[str]

    @classmethod
    def of(cls, scan: Scan) -> Self:
        names = re.findall(r"\w+", _text(scan, "PatientName").casefold())
        return cls(_text(scan, "PatientID"), _text(scan, "PatientBirthDate"), frozenset(names))

    def differs_from(self, other: Self) -> bool:
        """Under one ID a name may change in part, as on marriage. Anonymisers reuse IDs."""
        facts = ((self.id, other.id), (self.birth_date, other.birth_date))
        if any(mine and theirs and mine != theirs for mine, theirs in facts):
            return True
        if not (self.names and other.names):
            return False
        if self.id and other.id:
            return self.names.isdisjoint(other.names)
        return not (self.names <= other.names or other.names <= self.names)

    def is_known_to_be(self, other: Self) -> bool:
        named = (self.id and other.id) or (self.names and other.names)
        return bool(named) and not self.differs_from(other)


def scan_date(scan: Scan) -> date | None:
    for keyword in ("AcquisitionDateTime", "AcquisitionDate", "StudyDate"):
        with suppress(ValueError):
            return date.fromisoformat(_text(scan, keyword)[: len("YYYYMMDD")])
    return None


def _text(scan: Scan, keyword: str) -> str:
    if scan.source is None:
        return ""
    from octdr.reading.dicom.facts import header_text  # pydicom is slow to import.

    return header_text(scan.source, keyword)
