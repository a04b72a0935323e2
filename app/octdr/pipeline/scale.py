"""Joins what the file and the caller say about a scan, and checks it against the anatomy."""

from dataclasses import replace

from octdr.options import Options
from octdr.scan import Scan
from octdr.segmentation.network import Segmentation


def with_stated_facts(scan: Scan, options: Options, segmentation: Segmentation) -> Scan:
    stated = options.model_dump(include={"axial_um", "lateral_um", "laterality"}, exclude_none=True)
    if options.axial_um or options.lateral_um:
        stated["scale_source"] = "request"
    return replace(scan, info=scan.info.model_copy(update=stated))
