"""What a caller may say about a scan, or ask for beside the diagnosis."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Laterality = Literal["R", "L"]


class Include(StrEnum):
    BOUNDARIES = "boundaries"
    MARKERS = "markers"
    THICKNESS_MAP = "thickness_map"
    IMAGE = "image"
    LESIONS = "lesions"
    FRAMES = "frames"


class SegmenterName(StrEnum):
    NETWORK = "network"
    ATLAS = "atlas"


class Method(StrEnum):
    """What a trained bundle takes its DR probability from."""

    DEFAULT = "default"
    PAPER_2021 = "2021"
    PAPER_2018 = "2018"


class ReportFormat(StrEnum):
    JSON = "json"
    PNG = "png"
    PDF = "pdf"
    FHIR = "fhir"
    DICOM_SR = "dicom-sr"
    DICOM_PDF = "dicom-pdf"


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    axial_um: float | None = Field(None, gt=0, description="Pixel size in depth, in µm.")
    lateral_um: float | None = Field(None, gt=0, description="Pixel size across, in µm.")
    laterality: Laterality | None = Field(None, description="The eye: right or left.")
    frame: int | None = Field(None, ge=0, description="The frame of a volume to show, from 0.")
    include: frozenset[Include] = Field(frozenset(), description="Optional parts of the result.")
