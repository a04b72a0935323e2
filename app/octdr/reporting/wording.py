"""What every report and the review page say about a result, in words that do not overclaim."""

from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from octdr.anatomy import Layer
from octdr.result import FindingCode, ModelInfo, Outcome, Reason, Result

STATUS = "Research software. A clinician must review every result."


@dataclass(frozen=True)
class Verdict:
    label: str
    """For a list of many scans."""
    headline: str
    action: str
    meaning: str


VERDICTS = {
    Outcome.NO_DR: Verdict(
        "No signs of DR",
        "No signs of diabetic retinopathy in this scan",
        "No referral on this scan",
        "OCT shows only part of the retina, so this does not rule out diabetic retinopathy. "
        "Keep to the usual eye screening.",
    ),
    Outcome.DR: Verdict(
        "Signs of DR",
        "Signs of diabetic retinopathy",
        "Refer",
        "Other diseases can look like diabetic retinopathy, so an eye specialist should "
        "confirm it.",
    ),
    Outcome.OTHER_ABNORMALITY: Verdict(
        "Other abnormality",
        "Abnormal, but not typical of diabetic retinopathy",
        "Refer",
        "Diabetic retinopathy is not ruled out. The probabilities only weigh it against a "
        "healthy retina, so they do not say which disease this is.",
    ),
    Outcome.UNGRADABLE: Verdict(
        "Ungradable",
        "This scan could not be graded",
        "Retake",
        "Nothing can be concluded about this eye. If a new scan cannot be graded either, "
        "the eye needs examining another way.",
    ),
}

REASONS: dict[Reason, str] = {
    FindingCode.INTRARETINAL_FLUID: "intraretinal fluid",
    FindingCode.SUBRETINAL_FLUID: "subretinal fluid",
    FindingCode.HYPERREFLECTIVE_FOCI: "hyperreflective foci",
    FindingCode.THICKENING: "retinal thickening",
    FindingCode.RPE_ELEVATION: "elevation of the RPE",
    FindingCode.EPIRETINAL_MEMBRANE: "an epiretinal membrane",
    FindingCode.MACULAR_HOLE: "a macular hole",
    "layers": "layers that resemble those in diabetic retinopathy",
    "appearance": "the appearance of the retina as a whole",
}

GRADES = {
    "dr_with_oedema": "DR with macular oedema",
    "dr_without_oedema": "DR without macular oedema",
}

LAYERS = {
    Layer.NFL.name: "Nerve fibre layer",
    Layer.GCL.name: "Ganglion cell layer",
    Layer.IPL.name: "Inner plexiform layer",
    Layer.INL.name: "Inner nuclear layer",
    Layer.OPL.name: "Outer plexiform layer",
    Layer.ONL.name: "Outer nuclear layer",
    Layer.ELM.name: "External limiting membrane",
    Layer.MZ.name: "Myoid zone",
    Layer.EZ.name: "Ellipsoid zone",
    Layer.OPR.name: "Photoreceptor outer segments",
    Layer.IZ.name: "Interdigitation zone",
    Layer.RPE.name: "Retinal pigment epithelium",
}

MARKERS = {
    "thickness": "Thickness",
    "tortuosity": "Tortuosity",
    "reflectivity": "Reflectivity",
    "gibbs_energy": "Gibbs energy",
}

EYES = {"R": "Right", "L": "Left"}
FOVEA = {True: "Scan passes through it", False: "Scan passes beside it", None: "Not found"}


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


def advice(result: Result) -> list[str]:
    """Why the scan is ungradable, then what else its reader should know."""
    return [issue.advice for issue in (*result.quality.problems, *result.quality.notes)]


def meaning(result: Result) -> str:
    """The sentence under a verdict: why it was referred, then what that does and does not say."""
    reasons = "; ".join(REASONS[reason] for reason in result.reasons)
    return (f"Referred for {reasons}. " if reasons else "") + VERDICTS[result.outcome].meaning


def conclusion(result: Result) -> str:
    verdict = VERDICTS[result.outcome]
    return f"{verdict.headline}. {verdict.action}. {meaning(result)}"


def provenance(model: ModelInfo) -> str:
    return f"octdr model {model.version}. {model.intended_use}"
