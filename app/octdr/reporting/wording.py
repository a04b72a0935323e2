"""What every report and the review page say about a result, in words that do not overclaim."""

import re
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal

from octdr.anatomy import normal_range_um
from octdr.options import Laterality
from octdr.result import (
    Change,
    Eye,
    Finding,
    FindingCode,
    ModelInfo,
    Outcome,
    Priority,
    Reason,
    Result,
    Visit,
)

Judged = Result | Eye | Visit

STATUS = "Research software. A clinician must review every result."


@dataclass(frozen=True)
class OutcomeText:
    label: str
    """For a list of many scans."""
    headline: str
    action: str
    meaning: str


VERDICTS = {
    Outcome.NO_DR: OutcomeText(
        "No signs of DR",
        "No signs of diabetic retinopathy in this scan",
        "No referral on this scan",
        "OCT shows only part of the retina, so this does not rule out diabetic retinopathy. "
        "Keep to the usual eye screening.",
    ),
    Outcome.DR: OutcomeText(
        "Signs of DR",
        "Signs of diabetic retinopathy",
        "Refer",
        "Other diseases can look like diabetic retinopathy, so an eye specialist should "
        "confirm it.",
    ),
    Outcome.OTHER_ABNORMALITY: OutcomeText(
        "Other abnormality",
        "Abnormal, but not typical of diabetic retinopathy",
        "Refer",
        "Diabetic retinopathy is not ruled out. The probabilities only weigh it against a "
        "healthy retina, so they do not say which disease this is.",
    ),
    Outcome.UNGRADABLE: OutcomeText(
        "Ungradable",
        "This scan could not be graded",
        "Scan the patient again",
        "Nothing can be concluded about this eye. If a new scan cannot be graded either, "
        "the eye needs examining another way.",
    ),
}

VISIT_VERDICTS = VERDICTS | {
    Outcome.NO_DR: replace(
        VERDICTS[Outcome.NO_DR],
        headline="No signs of diabetic retinopathy in these scans",
        action="No referral on these scans",
    ),
    Outcome.UNGRADABLE: replace(
        VERDICTS[Outcome.UNGRADABLE], headline="An eye could not be graded"
    ),
}
INCOMPLETE = OutcomeText(
    "Not all scans examined",
    "Not all scans were examined",
    VERDICTS[Outcome.UNGRADABLE].action,
    "Disease is not ruled out in either eye, whatever the other scans show.",
)
URGENT_ACTION = "Refer, high priority"
EXPORT_ACTION = "Export the scan again"
EXPORT_PROBLEMS = ("false_colour", "several_b_scans", "too_few_greys", "low_resolution", "obscured")
"""Faults of the file, for which the patient need not come back."""

FINDINGS = {
    FindingCode.INTRARETINAL_FLUID: "Intraretinal fluid",
    FindingCode.SUBRETINAL_FLUID: "Subretinal fluid",
    FindingCode.HYPERREFLECTIVE_FOCI: "Hyperreflective foci",
    FindingCode.THICKENING: "Retinal thickening",
    FindingCode.RPE_ELEVATION: "Elevation of the RPE",
    FindingCode.EPIRETINAL_MEMBRANE: "Epiretinal membrane",
    FindingCode.MACULAR_HOLE: "Macular hole",
}
NO_FINDINGS = "No lesion was found, which does not rule one out."
PLACES = {True: "centre-involving", False: "outside the centre", None: ""}
REASONS: dict[Reason, str] = {
    **{code: name[0].lower() + name[1:] for code, name in FINDINGS.items()},
    "layers": "layers that resemble those in diabetic retinopathy",
    "appearance": "the appearance of the retina as a whole",
}
CHANGES = {
    "new_findings": "New",
    "resolved_findings": "Resolved",
    "uncompared_findings": "Not compared, as the scans cover different places",
}

GRADES = {
    "dr_with_oedema": "DR with macular oedema",
    "dr_without_oedema": "DR without macular oedema",
}

LAYERS = {
    "NFL": "Nerve fibre layer",
    "GCL": "Ganglion cell layer",
    "IPL": "Inner plexiform layer",
    "INL": "Inner nuclear layer",
    "OPL": "Outer plexiform layer",
    "ONL": "Outer nuclear layer",
    "ELM": "External limiting membrane",
    "MZ": "Myoid zone",
    "EZ": "Ellipsoid zone",
    "OPR": "Photoreceptor outer segments",
    "IZ": "Interdigitation zone",
    "RPE": "Retinal pigment epithelium",
}

MARKERS = {
    "thickness": "Thickness",
    "tortuosity": "Tortuosity",
    "reflectivity": "Reflectivity",
    "gibbs_energy": "Gibbs energy",
}

EYES = {"R": "Right", "L": "Left"}
FOVEA = {True: "Scan passes through it", False: "Scan passes beside it", None: "Not found"}
UNKNOWN = "Not stated"
PARAMETERS = {
    "axial_um": "the pixel depth",
    "lateral_um": "the pixel width",
    "laterality": "the eye",
    "frame": "the frame",
    "subject": "the patient ID",
}

TINT_ENDS = ("Unlike DR, 0%", "100%, like DR")
"""Not "healthy": a layer can be diseased in another way."""
ABNORMAL = {"thick": "▲", "thin": "▼"}
MAP_CAPTION = (
    "Mean µm in circles of 1, 3 and 6 mm. ▲ above and ▼ below normal. The line is the frame shown."
)
NORMAL_CENTRE_UM = [round(um) for um in normal_range_um("centre")]


def verdict(judged: Judged) -> OutcomeText:
    if is_incomplete(judged) and not judged.refer:
        return INCOMPLETE
    return (VERDICTS if isinstance(judged, Result) else VISIT_VERDICTS)[judged.outcome]


def is_incomplete(judged: Judged) -> bool:
    return isinstance(judged, Visit) and judged.unexamined > 0


def results(judged: Judged) -> list[Result]:
    if isinstance(judged, Visit):
        return [scan for each in judged.eyes for scan in each.scans]
    return judged.scans if isinstance(judged, Eye) else [judged]


def action(judged: Judged) -> str:
    if judged.priority is Priority.HIGH:
        return URGENT_ACTION
    problems = {problem.code for scan in results(judged) for problem in scan.quality.problems}
    by_export = judged.refer is None and problems <= set(EXPORT_PROBLEMS)
    return EXPORT_ACTION if by_export else verdict(judged).action


def eye_names(visit: Visit) -> list[str]:
    """A scan that was not examined may be of either eye, so neither must read as cleared."""
    scope = ", examined scans only" if visit.unexamined else ""
    return [
        (f"{EYES[each.laterality]} eye" if each.laterality else f"Unstated eye {number}") + scope
        for number, each in enumerate(visit.eyes, 1)
    ]


def change(since: Change) -> list[str]:
    lines = []
    if (um := since.central_thickness_um) is not None:
        side = "within" if since.within_repeatability else "beyond"
        lines.append(
            f"Central thickness {'-' if um < 0 else '+'}{rounded(abs(um))} µm, {side} the "
            f"repeatability of {rounded(since.repeatability_um or 0)} µm."
        )
    named = [
        f"{words}: {', '.join(REASONS[code] for code in codes)}."
        for field, words in CHANGES.items()
        if (codes := getattr(since, field))
    ]
    return lines + named + [plain(note.advice) for note in since.notes]


def eye(laterality: Laterality | None) -> str:
    return EYES[laterality] if laterality else UNKNOWN


def assessment(result: Result) -> dict[str, str]:
    """The labelled figures that the PNG and the PDF print; none for an ungradable scan."""
    if result.dr_probability is None:
        return {}
    # The probability did not decide another abnormality, so it must not read as if it had.
    is_other = result.outcome is Outcome.OTHER_ABNORMALITY
    scale = "against healthy" if is_other else f"referral from {percent(result.threshold)}"
    return {
        "Central thickness": central_thickness(result),
        "DR probability": f"{percent(result.dr_probability)} ({scale})",
        **({"Likeliest grade": grade_name(result.grade.label)} if result.grade else {}),
        "Fovea": FOVEA[result.scan.through_fovea],
    }


def central_thickness(result: Result) -> str:
    um, px = result.central_thickness_um, result.central_thickness_px
    least, most = NORMAL_CENTRE_UM
    if um is None:
        return "Not measured" if px is None else f"{rounded(px)} pixels (no pixel size)"
    place = "above" if um > most else "below" if um < least else "within"
    return f"{rounded(um)} µm, {place} normal ({least} to {most})"


def finding(found: Finding, frames: int) -> str:
    pixels = f"{found.area_px} pixels" if found.area_px else ""
    parts = (
        FINDINGS[found.code],
        PLACES[found.centre_involving],
        f"{found.area_mm2:.2g} mm²" if found.area_mm2 else pixels,
        f"on {len(found.frames)} of {frames} frames" if frames > 1 else "",
    )
    return ", ".join(filter(None, parts))


def plain(text: str) -> str:
    """With the API's parameters in the user's words."""
    return re.sub(r"`(\w+)`", lambda quoted: PARAMETERS.get(quoted[1], quoted[0]), text)


def grade_name(label: str) -> str:
    """A site's own bundle may have other labels, which are shown as it wrote them."""
    return GRADES.get(label, label)


def percent(probability: float) -> str:
    """Never 0% or 100%: the models are not that sure."""
    if probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.99 else f"{rounded(100 * probability)}%"


def rounded(value: float, decimals: int = 0) -> str:
    """Halves go up, as in the page's JavaScript, so that both show the same figure."""
    return str(Decimal(value).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP))


def advice(judged: Result | Visit) -> list[str]:
    """Why a scan is ungradable, then what else its reader should know."""
    if isinstance(judged, Visit):
        return [plain(note.advice) for note in judged.notes]
    return [plain(issue.advice) for issue in (*judged.quality.problems, *judged.quality.notes)]


def meaning(judged: Judged) -> str:
    """The sentence under a verdict: why it was referred, then what that does and does not say."""
    reasons = {REASONS[reason]: None for scan in results(judged) for reason in scan.reasons}
    return (f"Referred for {'; '.join(reasons)}. " if reasons else "") + verdict(judged).meaning


def conclusion(judged: Judged) -> str:
    eyes = zip(eye_names(judged), judged.eyes, strict=True) if isinstance(judged, Visit) else ()
    caveat = f" {INCOMPLETE.headline}." if judged.refer and is_incomplete(judged) else ""
    each = "".join(f" {name}: {verdict(one).label}." for name, one in eyes)
    return f"{verdict(judged).headline}. {action(judged)}.{caveat}{each} {meaning(judged)}"


def provenance(model: ModelInfo) -> str:
    return f"octdr model {model.version}. {model.intended_use}"
