"""The answer for a visit: both eyes, and what has changed since the earlier scans."""

from typing import Literal

from octdr.options import Laterality
from octdr.result import FindingCode, Outcome, Priority, QualityIssue, Record, Result, Subfields


class Change(Record):
    """Thickness is today's less the earlier, and needs the pixel size of both scans."""

    central_thickness_um: float | None = None
    basis: Literal["subfield", "line"] | None = None
    """What was compared: two rasters' central subfields, or two lines' central millimetres."""
    repeatability_um: float | None = None
    """A smaller change may be the measurement's own."""
    within_repeatability: bool | None = None
    etdrs: Subfields | None = None
    """The retina's change in each subfield. Needs two rasters."""
    etdrs_within_repeatability: dict[str, bool | None] | None = None
    new_findings: list[FindingCode] = []
    """Seen today, where the earlier scans looked and did not show it."""
    resolved_findings: list[FindingCode] = []
    """Seen earlier, where today's scans looked and do not show it."""
    uncompared_findings: list[FindingCode] = []
    """Seen on one day, in a place that the other day's scans do not show."""
    notes: list[QualityIssue] = []


class Eye(Record):
    laterality: Laterality | None
    """Null for a scan whose eye is not stated. Each of those is listed by itself."""
    outcome: Outcome
    """Referred if any scan is, and `ungradable` only if all are."""
    refer: bool | None
    priority: Priority | None
    scans: list[Result]
    """Today's, in the order sent."""
    change: Change | None
    """Null without an earlier scan of this eye."""


class Visit(Record):
    id: str
    """The caller's X-Request-ID, or a new one."""
    outcome: Outcome
    """Referred if either eye is. Otherwise `ungradable` if either is, or if a scan is
    `unexamined`, and else `no_dr`."""
    refer: bool | None
    priority: Priority | None
    eyes: list[Eye]
    """The right, the left, then the scans whose eye is unknown."""
    notes: list[QualityIssue]
    unexamined: int = 0
    """How many more of today's scans there are, which the caller could not have examined."""
