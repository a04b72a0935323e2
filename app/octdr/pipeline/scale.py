"""Joins what the file and the caller say about a scan, and checks it against the anatomy."""

from dataclasses import replace

from octdr.errors import LateralityConflictError
from octdr.options import Options
from octdr.result import QualityIssue, ScanInfo
from octdr.scan import Scan
from octdr.segmentation.network import Segmentation

POSSIBLE_UM = {"axial_um": (0.3, 40.0), "lateral_um": (0.5, 120.0)}
"""Any scanner's pixels, resized to any usable size, lie within these."""
TOLERANCE = {"axial_um": 1.6, "lateral_um": 2.3}
"""The factor by which a stated size may differ from the anatomy's: about three times its error."""


def with_stated_facts(scan: Scan, options: Options, segmentation: Segmentation) -> Scan:
    """The caller's pixel sizes replace the file's. An implausible one becomes a note, and null."""
    info = scan.info
    if options.laterality and info.laterality not in (None, options.laterality):
        raise LateralityConflictError(
            f"The request says eye {options.laterality}, but the file says {info.laterality}. "
            "Check that this is the right file, and leave `laterality` out."
        )
    requested = _sizes(options)
    from_file = {name: um for name, um in _sizes(info).items() if name not in requested}
    believed: dict[str, float] = {}
    notes = list(scan.notes)
    for source, sizes in (("file", from_file), ("request", requested)):
        # A converter that invents one size has invented both.
        if all(_is_plausible(name, um, segmentation) for name, um in sizes.items()):
            believed |= sizes
        else:
            notes.append(_implausible(source, sizes))
    in_file = info.scale_source if believed else None
    origin = "request" if believed.keys() & requested.keys() else in_file
    facts = {"laterality": options.laterality or info.laterality, "scale_source": origin}
    update = {**dict.fromkeys(TOLERANCE), **believed, **facts}
    return replace(scan, info=info.model_copy(update=update), notes=tuple(notes))


def _sizes(stated: Options | ScanInfo) -> dict[str, float]:
    return {name: um for name in TOLERANCE if (um := getattr(stated, name))}


def _is_plausible(name: str, um: float, segmentation: Segmentation) -> bool:
    low, high = POSSIBLE_UM[name]
    if segmentation.boundaries.present.any():
        estimate = getattr(segmentation.overview, name)
        low, high = estimate / TOLERANCE[name], estimate * TOLERANCE[name]
    return low <= um <= high


def _implausible(source: str, sizes: dict[str, float]) -> QualityIssue:
    stated = ", ".join(f"{name} {um:g}" for name, um in sizes.items())
    return QualityIssue(
        code="implausible_spacing",
        advice=f"The pixel size in the {source} ({stated}) does not fit this retina, and was not "
        "used. For micrometres, send the true "
        "`axial_um` and `lateral_um`.",
    )
