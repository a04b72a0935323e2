"""The answers that octdr gives. Every output format is a view of these."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from octdr.options import Laterality

Probability = Annotated[float, Field(ge=0, le=1)]
Curve = list[float | None]

PICTURES: dict[str, Callable[[], bytes]] = {}
"""What draws a result, by its id. Kept apart, so that a result stays plain data."""


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class Outcome(StrEnum):
    NO_DR = "no_dr"
    DR = "dr"
    OTHER_ABNORMALITY = "other_abnormality"
    UNGRADABLE = "ungradable"

    @property
    def refer(self) -> bool | None:
        return None if self is Outcome.UNGRADABLE else self is not Outcome.NO_DR


class Priority(StrEnum):
    """Orders a queue of referrals. It promises no time to treatment."""

    HIGH = "high"
    NORMAL = "normal"


class FindingCode(StrEnum):
    INTRARETINAL_FLUID = "intraretinal_fluid"
    SUBRETINAL_FLUID = "subretinal_fluid"
    HYPERREFLECTIVE_FOCI = "hyperreflective_foci"
    THICKENING = "thickening"
    RPE_ELEVATION = "rpe_elevation"
    EPIRETINAL_MEMBRANE = "epiretinal_membrane"
    MACULAR_HOLE = "macular_hole"


Reason = FindingCode | Literal["layers", "appearance"]


class Finding(Record):
    """A sign of disease that a clinician would point at."""

    code: FindingCode
    centre_involving: bool | None
    """Within 500 µm of the fovea; null if the fovea was not found, and for a membrane."""
    frames: list[int]
    """The frames that show it."""
    area_px: int | None = None
    """On the worst frame; null for a finding with no outline."""
    area_mm2: float | None = None
    """Needs both pixel sizes."""


class LesionOutline(Record):
    code: FindingCode
    outline: list[tuple[float, float]]
    """A closed curve, as (column, row) in the uploaded image."""


class FrameResult(Record):
    frame: int
    findings: list[Finding]
    problem: str | None = None
    """The quality problem that kept this frame from being read, such as a blink."""
    line: tuple[tuple[float, float], tuple[float, float]] | None = None
    """With a thickness map: the frame's two ends, as (column, row) of the maps."""
    lesions: list[LesionOutline] | None = None
    """With `include=frames`."""
    image: str | None = None
    """With `include=frames`: a small JPEG in base64, to be stretched over `scan.crop` or the
    whole image. Of many frames, only some have one."""


class QualityIssue(Record):
    code: str
    advice: str


class Quality(Record):
    score: Probability
    """The mean confidence of the boundaries over the macula; 0 if there are none."""
    problems: list[QualityIssue]
    """Why the scan is ungradable. Empty for any other outcome."""
    notes: list[QualityIssue] = []
    """What a reader should know about a scan, whether or not it was graded."""


class Crop(Record):
    left: int
    top: int
    width: int
    height: int


class ScanInfo(Record):
    """What the file and the caller do not say is null."""

    width: int
    height: int
    frames: int = 1
    frame: int = 0
    """The frame that is shown, from 0: the one asked for, or that best explains the verdict."""
    crop: Crop | None = None
    """Where the B-scan lies inside a screenshot. Coordinates stay those of the whole image."""
    fovea_column: int | None = None
    """The pit, or the column nearest to it if the scan passes beside it; null if not found."""
    through_fovea: bool | None = None
    """False if the scan passes beside the pit."""
    laterality: Laterality | None = None
    axial_um: float | None = None
    lateral_um: float | None = None
    scale_source: Literal["dicom", "heyex", "request"] | None = None
    study_uid: str | None = None
    series_uid: str | None = None
    instance_uid: str | None = None

    @property
    def origin(self) -> tuple[int, int]:
        """The (column, row) in the uploaded image of the B-scan's first pixel."""
        return (self.crop.left, self.crop.top) if self.crop else (0, 0)


class Grade(Record):
    label: str
    probabilities: dict[str, Probability]


class MarkerProbabilities(Record):
    thickness: Probability | None = None
    tortuosity: Probability | None = None
    reflectivity: Probability | None = None
    gibbs_energy: Probability | None = None


class LayerResult(Record):
    name: str
    dr_probability: Probability | None = None
    thickness_px: float | None = None
    """Mean over the macula, in rows of the uploaded image."""
    thickness_um: float | None = None
    marker_probabilities: MarkerProbabilities = MarkerProbabilities()


class Subfields(Record):
    """Mean thickness in µm over each ETDRS subfield; null where the raster does not cover it."""

    centre: float | None
    inner_superior: float | None
    inner_nasal: float | None
    inner_inferior: float | None
    inner_temporal: float | None
    outer_superior: float | None
    outer_nasal: float | None
    outer_inferior: float | None
    outer_temporal: float | None


class ThicknessMap(Record):
    """Keys are `retina` (ILM to BM) and the twelve layer names."""

    column_um: float
    row_um: float
    fovea: tuple[float, float]
    """The pit, as a (column, row) of the maps."""
    maps: dict[str, list[Curve]]
    """Thickness in µm, as a fundus photograph is shown: superior at the top."""
    etdrs: dict[str, Subfields]
    against_normal: dict[str, Literal["thin", "normal", "thick"] | None] = {}
    """Each subfield of the retina, against normal values; null where it was not measured."""
    macular_volume_mm3: float | None = None
    """ILM to BM inside the 6 mm circle; null unless all nine subfields were measured."""
    fluid_volume_mm3: float = 0
    """Intraretinal and subretinal fluid in the whole raster."""


class ModelInfo(Record):
    version: str
    sha256: str
    intended_use: str


class Result(Record):
    id: str
    """The caller's X-Request-ID, or a new one."""
    outcome: Outcome
    refer: bool | None
    """True for `dr` and `other_abnormality`; null for `ungradable`."""
    priority: Priority | None = None
    """`high` for centre-involving fluid or a macular hole, `normal` for any other referral."""
    reasons: list[Reason] = []
    """Why it was referred, strongest first."""
    findings: list[Finding] = []
    central_thickness_px: float | None = None
    """Mean ILM to BM over the central millimetre; null off the fovea."""
    central_thickness_um: float | None = None
    """Needs a stated pixel size. For a raster it is the central ETDRS subfield."""
    dr_probability: Probability | None
    """Weighs DR against a healthy retina."""
    threshold: Probability
    """A `dr_probability` at or above this is referred."""
    grade: Grade | None
    """Null unless the outcome is `dr`."""
    layers: list[LayerResult]
    """The twelve layers, inner to outer."""
    quality: Quality
    scan: ScanInfo
    model: ModelInfo
    frames: list[FrameResult] | None = None
    """For a file of several frames, in the order stored."""
    lesions: list[LesionOutline] | None = None
    """With `include=lesions`: those of the frame in `scan.frame`."""
    boundaries: dict[str, Curve] | None = None
    """With `include=boundaries`: as from `/segment`."""
    markers: dict[str, dict[str, list[float]]] | None = None
    """With `include=markers`: each layer's descriptor for each marker."""
    marker_units: dict[str, str] | None = None
    """Of `thickness` and `tortuosity` in `markers`: pixels, unless the pixel size is stated."""
    thickness_map: ThicknessMap | None = None
    """With `include=thickness_map`, for a raster volume of known geometry."""
    image: str | None = None
    """With `include=image`: the grey B-scan (`scan.crop`, if any) as a PNG in base64."""

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows."""
        draw = PICTURES.get(self.id)
        return draw() if draw else None


class Tracing(Record):
    boundaries: dict[str, Curve]
    """A row for each column of the image, the top row's centre being 0; null off the retina."""
    confidence: dict[str, Curve]
    """From 0 to 1, for each value in `boundaries`."""
    lesions: list[LesionOutline] = []
    scan: ScanInfo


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
