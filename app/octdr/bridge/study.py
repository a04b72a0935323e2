"""A study's OCT scans as one visit, and its report in place of any earlier one."""

import io
import logging
import zipfile
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress

from pydicom import uid

from octdr.bridge.peers import GoneError, Octdr, Orthanc, RefusedError
from octdr.errors import InputError
from octdr.options import ReportFormat
from octdr.reading.dicom.series import volume_key
from octdr.reading.recording import parsing
from octdr.signatures import Format

SECONDARY_CAPTURES = {f"{uid.SecondaryCaptureImageStorage}{end}" for end in ("", ".2", ".3", ".4")}
FORMATS = (ReportFormat.DICOM_SR, ReportFormat.DICOM_PDF)
MARK, REPORTS = "31850", "31851"
"""Metadata slots, which Orthanc leaves to its users from 1024 up: what became of an instance, and
the reports that the bridge filed in a study."""
UNSENT = "unsent"
log = logging.getLogger("bridge")

Scans = dict[tuple[str, ...], bytes]
"""The file of each scan, by its instances."""


def is_reported(metadata: dict[str, str]) -> bool:
    return metadata.get(MARK, "").startswith("reported")


def is_oct(orthanc: Orthanc, instance: str, metadata: dict[str, str]) -> bool:
    if metadata.get("SopClassUid") in SECONDARY_CAPTURES:
        return bool(orthanc.get(f"{instance}/series")["MainDicomTags"].get("Modality") == "OPT")
    return metadata.get("SopClassUid") == uid.OphthalmicTomographyImageStorage


def report(orthanc: Orthanc, octdr: Octdr, study: str, to_forward: bool) -> list[str]:
    """Gives the reports filed. It may stop anywhere: a report written again has the same UID."""
    listed = sorted(f"instances/{each['ID']}" for each in orthanc.get(f"{study}/instances"))
    metadata = {instance: orthanc.metadata(instance) for instance in listed}
    scans = _scans(orthanc, [each for each in listed if is_oct(orthanc, each, metadata[each])])
    written = list(_write(orthanc, octdr, scans))
    if all(is_reported(metadata[each]) for instances, _ in written for each in instances):
        return []  # Nothing came but a file that was refused.
    stored = {instances: list(map(orthanc.store, files)) for instances, files in written}
    reports = [each for filed in stored.values() for each in filed]
    earlier = sorted(set(orthanc.metadata(study).get(REPORTS, "").split()) - set(reports))
    # A scan that is refused now may be the one that an earlier report referred.
    is_complete = set(sum(stored, ())) == set(sum(scans, ()))
    for outdated in earlier if is_complete else ():
        with suppress(GoneError):
            orthanc.send("DELETE", outdated)
    orthanc.set_metadata(study, REPORTS, " ".join(reports if is_complete else reports + earlier))
    for each in reports if to_forward else ():
        orthanc.set_metadata(each, MARK, UNSENT)
    for instances, (first, *_) in stored.items():
        for instance in instances:
            orthanc.set_metadata(instance, MARK, f"reported {first.removeprefix('instances/')}")
    log.info("Reported %s as %s", study, " ".join(reports))
    return reports


def _scans(orthanc: Orthanc, instances: list[str]) -> Scans:
    """A volume that came as one instance a frame is one scan, as a ZIP."""
    volumes: dict[Hashable, dict[str, bytes]] = defaultdict(dict)
    for instance in instances:
        file, key = orthanc.send("GET", f"{instance}/file").content, None
        with suppress(InputError), parsing(Format.DICOM):  # The service will say what is wrong.
            key = volume_key(io.BytesIO(file))
        volumes[key or instance][instance] = file
    return {tuple(files): _packed(list(files.values())) for files in volumes.values()}


def _packed(files: list[bytes]) -> bytes:
    if len(files) == 1:
        return files[0]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, file in enumerate(files):
            archive.writestr(f"{number}.dcm", file)
    return buffer.getvalue()


def _write(
    orthanc: Orthanc, octdr: Octdr, scans: Scans
) -> Iterator[tuple[tuple[str, ...], list[bytes]]]:
    """The instances that each report covers, and that report in each format.

    A scan that is refused is left out. If the rest still make no visit, as when there are too
    many, each has a report of its own.
    """

    def written(some: Scans) -> tuple[tuple[str, ...], list[bytes]]:
        return sum(some, ()), [octdr.report(list(some.values()), format) for format in FORMATS]

    with suppress(RefusedError):
        yield from [written(scans)] if scans else []
        return
    apart = {}
    for instances, file in scans.items():
        try:
            apart[instances] = written({instances: file})
        except RefusedError as refusal:
            for instance in instances:
                orthanc.set_metadata(instance, MARK, f"refused {refusal.code}: {refusal}")
                log.warning("Refused %s: %s", instance, refusal.code)
    if 1 < len(apart) < len(scans):
        yield from _write(orthanc, octdr, {instances: scans[instances] for instances in apart})
    else:
        yield from apart.values()
