"""What has changed in one eye between two days, where both days' scans measure the same thing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from octdr.arrays import Floats
from octdr.findings import FLUID
from octdr.pipeline.analysis import FrameSummary
from octdr.pipeline.examination import Examination
from octdr.pipeline.thickness_map import MAX_PIT_OFFSET_UM
from octdr.reading.patient import scan_date
from octdr.result import Change, Finding, FindingCode, QualityIssue, Subfields

REPEATABILITY = {"subfield": 0.02, "line": 0.04}
"""As a share of the mean of the two thicknesses. Set from `benchmarks.repeatability`."""
IN_VIEW_UM = 150.0
"""A line shows a lesion that lies this near to it: about the radius of a cyst."""
MIN_RESOLVED_SHARE = 0.8
"""This much of a finding's former place must be seen to be clear."""

Scans = Sequence[Examination]

NO_THICKNESS = QualityIssue(
    code="no_thickness_change",
    advice="A change in thickness needs, on both days, a scan through the fovea that could be "
    "graded and whose pixel size is stated.",
)
LINE_THROUGH_OEDEMA = QualityIssue(
    code="line_through_oedema",
    advice="The thickness is of single lines through a swollen retina, where a small difference "
    "in aim can pass for a change. Confirm it with a cube on both days.",
)
PRIOR_IS_LATER = QualityIssue(
    code="prior_is_later",
    advice="An earlier scan is dated after today's. Check that the two were not swapped.",
)
OLDER_LEFT_OUT = QualityIssue(
    code="older_priors_unused",
    advice="The earlier scans are of several days. Only the latest day's were compared.",
)


def compare(today: Scans, priors: Scans) -> Change:
    today, priors = ([scan for scan in day if scan.judgement] for day in (today, priors))
    last = max(filter(None, (scan_date(scan.scan) for scan in priors)), default=None)
    earlier = [scan for scan in priors if scan_date(scan.scan) in (last, None)]
    thickness = _thickness_change(today, earlier)
    notes = [] if thickness else [NO_THICKNESS]
    lines_differ = thickness.get("basis") == "line" and not thickness["within_repeatability"]
    if lines_differ and _is_swollen(today) and _is_swollen(earlier):
        notes.append(LINE_THROUGH_OEDEMA)
    notes += [OLDER_LEFT_OUT] if len(earlier) < len(priors) else []
    if last and any((scan_date(scan.scan) or last) < last for scan in today):
        notes.append(PRIOR_IS_LATER)

    appeared, gone = _clear_shares(today, earlier), _clear_shares(earlier, today)
    new = [code for code, shares in appeared.items() if max(shares) > 0]
    resolved = [code for code, shares in gone.items() if min(shares) >= MIN_RESOLVED_SHARE]
    return Change(
        **thickness,
        new_findings=new,
        resolved_findings=resolved,
        uncompared_findings=[code for code in appeared | gone if code not in new + resolved],
        notes=notes,
    )


def _thickness_change(today: Scans, earlier: Scans) -> dict[str, Any]:
    """A disc takes in more of the pit's rim than a line does, so the two are never compared."""
    change: dict[str, Any] = {}
    now, then = _subfields(today), _subfields(earlier)
    if now and then:
        pairs = {name: (um, getattr(then, name)) for name, um in now}
        fields = {name: _difference(*pair, "subfield") for name, pair in pairs.items()}
        change = fields["centre"] | {
            "etdrs": {name: each.get("central_thickness_um") for name, each in fields.items()},
            "etdrs_within_repeatability": {
                name: each.get("within_repeatability") for name, each in fields.items()
            },
        }
    return _difference(_line_um(today), _line_um(earlier), "line") | change


def _difference(now_um: float | None, then_um: float | None, basis: str) -> dict[str, Any]:
    if now_um is None or then_um is None:
        return {}
    change_um = round(now_um - then_um, 1)
    limit_um = round(REPEATABILITY[basis] * (now_um + then_um) / 2, 1)
    return {
        "central_thickness_um": change_um,
        "basis": basis,
        "repeatability_um": limit_um,
        "within_repeatability": abs(change_um) <= limit_um,
    }


def _is_swollen(scans: Scans) -> bool:
    swelling = {*FLUID, FindingCode.THICKENING}
    return any(finding.code in swelling for scan in scans for finding in scan.findings)


def _best_first(scans: Scans) -> list[Examination]:
    return sorted(scans, key=lambda scan: -scan.quality.score)


def _subfields(scans: Scans) -> Subfields | None:
    for scan in _best_first(scans):
        if scan.maps and (eye := scan.scan.info.laterality):
            return scan.maps.subfields(eye)
    return None


def _line_um(scans: Scans) -> float | None:
    """The central millimetre of a line through the pit, which may be one of a volume's."""
    for scan in _best_first(scans):
        for frame in sorted(scan.frames, key=lambda frame: frame.pit_cost):
            if frame.central_thickness_px and frame.info.axial_um:
                return round(frame.central_thickness_px * frame.info.axial_um, 1)
    return None


def _clear_shares(scans: Scans, others: Scans) -> dict[FindingCode, list[float]]:
    """For each finding that `others` lack: how much of its place, in each scan, they show clear."""
    shared = {finding.code for other in others for finding in other.findings}
    shares: dict[FindingCode, list[float]] = {}
    lines = sum(len(scan.frames) for scan in scans if not scan.maps)
    for scan in scans:
        for finding in scan.findings:
            if finding.code not in shared:
                share = _clear_share(finding, scan, others, lines)
                shares.setdefault(finding.code, []).append(share)
    return shares


def _clear_share(finding: Finding, scan: Examination, others: Scans, lines: int) -> float:
    """`lines` is how many frames of unknown direction were scanned on the finding's day."""
    clear = [
        (other, frame)
        for other in others
        for frame in other.frames
        if not frame.unread and finding.code not in frame.findings
    ]
    if not scan.maps:
        # Such frames are taken to follow one pattern on both days, if there are as many.
        repeated = sum(not other.maps for other, _ in clear) >= lines
        if repeated and len(scan.frames) > 1:
            return 1.0
        clear = [(other, frame) for other, frame in clear if other.maps or repeated]
    seen = [
        _places(other, frame, frame.boundaries.columns[frame.boundaries.present])
        for other, frame in clear
        if other.maps or frame.fovea_offset_um <= MAX_PIT_OFFSET_UM
    ]
    if not seen:
        return 0.0
    distances, _ = KDTree(np.vstack(seen)).query(np.vstack(list(_extent(finding, scan))))
    return float(np.mean(distances <= IN_VIEW_UM))


def _extent(finding: Finding, scan: Examination) -> Iterator[Floats]:
    """A finding that has no outline, such as a hole, is judged at the fovea."""
    for frame in (scan.frames[number] for number in finding.frames):
        sign = frame.signs.get(finding.code)
        yield _places(scan, frame, sign.columns) if sign and sign.columns.size else np.zeros((1, 2))


def _places(scan: Examination, frame: FrameSummary, columns: Floats) -> Floats:
    """(columns, 2) in µm from the pit. A line that no raster places is taken to be horizontal."""
    if scan.maps:
        return scan.maps.from_pit_um(frame, columns).T
    pit = frame.info.fovea_column
    centre = frame.boundaries.columns.mean() if pit is None else pit - frame.left
    y_um = frame.fovea_offset_um if frame.fovea_offset_um > MAX_PIT_OFFSET_UM else 0
    return np.column_stack([(columns - centre) * frame.column_um, np.full(len(columns), y_um)])
