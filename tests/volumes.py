"""Volumes as files, in each form that they are exported in."""

import copy
import io
import struct
import zipfile
from functools import cache
from pathlib import PureWindowsPath
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from pydicom import uid

from tests.dicoms import PATIENT_ID, opt_dataset, to_bytes
from tests.scans import encode


@cache
def frames_of(volume):
    return np.stack([volume.scan(frame).pixels for frame in range(volume.frames)])


def volume_dataset(volume, frames=None, **attributes):
    """With `frames` in place of the volume's own, over the same field."""
    frames = frames_of(volume) if frames is None else frames
    return opt_dataset(
        frames,
        laterality=volume.laterality,
        axial_um=volume.scanner.axial_um,
        lateral_um=volume.scanner.lateral_um,
        frame_um=volume.height_um / (len(frames) - 1),
        **attributes,
    )


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """`files` maps names to bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def deflated(dataset):
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    return to_bytes(dataset)


def split(dataset, frames_a_file=1):
    """A multi-frame dataset as one of a frame each, or of several as a concatenation."""
    groups, pixels = dataset.PerFrameFunctionalGroupsSequence, dataset.PixelData
    size, starts = len(pixels) // len(groups), range(0, len(groups), frames_a_file)
    parts = []
    for number, start in enumerate(starts, 1):
        part = type(dataset)({tag: copy.copy(element) for tag, element in dataset.items()})
        part.file_meta = copy.deepcopy(dataset.file_meta)
        part.PerFrameFunctionalGroupsSequence = groups[start : start + frames_a_file]
        part.NumberOfFrames = len(part.PerFrameFunctionalGroupsSequence)
        part.PixelData = pixels[start * size : (start + frames_a_file) * size]
        part.SOPInstanceUID = uid.generate_uid()
        if frames_a_file == 1:
            part.InstanceNumber = number
        else:
            part.ConcatenationUID = dataset.SOPInstanceUID
            part.ConcatenationFrameOffsetNumber = start
            part.InConcatenationNumber, part.InConcatenationTotalNumber = number, len(starts)
        parts.append(part)
    return parts


def series_files(datasets):
    """Under names, and in an order, that say nothing of their places."""
    order = np.random.default_rng(0).permutation(len(datasets))
    return {f"DICOM/IM{name}": to_bytes(datasets[index]) for name, index in enumerate(order)}


def heyex_files(frames, laterality="R", axial_um=3.9, lateral_um=11.7, frame_um=120):
    """A HEYEX XML export, with lines from superior to inferior, as `opt_dataset` has them."""

    def image(name, kind, context=""):
        return (
            f"<Image><Laterality>{laterality}</Laterality><ImageType><Type>{kind}</Type></ImageType>"
            f"<OphthalmicAcquisitionContext>{context}</OphthalmicAcquisitionContext>"
            f"<ImageData><ExamURL>file:///C:\\Export\\{name}</ExamURL></ImageData></Image>"
        )

    files, images = {"slo.tif": encode(frames[0].T.copy(), "TIFF")}, image("slo.tif", "LOCALIZER")
    for index, frame in enumerate(frames):
        width, y = frame.shape[1], f"<Y>{index * frame_um / 1000}</Y>"
        files[f"{index:X}.tif"] = encode(frame, "TIFF")
        images += image(
            f"{index:X}.tif",
            "OCT",
            f"<Width>{width}</Width><ScaleX>{lateral_um / 1000}</ScaleX>"
            f"<ScaleY>{axial_um / 1000}</ScaleY><Start><Coord><X>0</X>{y}</Coord></Start>"
            f"<End><Coord><X>{width * lateral_um / 1000}</X>{y}</Coord></End>",
        )
    files["export.xml"] = (
        f"<HEDX><BODY><Patient><ID>7</ID><PatientID>{PATIENT_ID}</PatientID>"
        "<LastName>Testpatient</LastName><FirstNames>Simulated</FirstNames><Birthdate><Date>"
        "<Year>1961</Year><Month>11</Month><Day>7</Day></Date></Birthdate>"
        f"<Study><Series>{images}</Series></Study></Patient></BODY></HEDX>"
    ).encode()
    return files


def vol_file(frames, eye=b"OD", axial_um=3.9, lateral_um=11.7, frame_um=120, pattern=3):
    """A Heidelberg raw export, with lines from superior to inferior."""
    count, height, width = np.shape(frames)
    header = bytearray(b"HSF-OCT-103".ljust(2048, b"\0"))
    sizes = (width, count, height, lateral_um / 1000, frame_um / 1000, axial_um / 1000, 16, 16)
    struct.pack_into("<3i3d2i", header, 12, *sizes)
    struct.pack_into("<4s8x2i", header, 84, eye, pattern, 256)
    struct.pack_into("<24sd", header, 140, PATIENT_ID.encode(), 22592)  # Days from 1899-12-30.
    parts = [header, bytes(16 * 16)]
    for index, frame in enumerate(frames):
        y, end = index * frame_um / 1000, width * lateral_um / 1000
        parts.append(struct.pack("<12si4d208x", b"HSF-BS-103", 256, 0, y, end, y))
        parts.append(((frame / 255) ** 4).astype("<f4").tobytes())
    return b"".join(parts)


def real_dataset(folder):
    """A real HEYEX export as a multi-frame DICOM dataset, read without octdr."""
    root = ElementTree.parse(next(folder.glob("*.xml")))
    images = root.findall(".//Image/ImageType[Type='OCT']/..")
    names = [PureWindowsPath(image.findtext(".//ExamURL")).name for image in images]
    frames = [np.array(Image.open(io.BytesIO((folder / n).read_bytes())))[..., 0] for n in names]
    axial_um, lateral_um = (1000 * float(images[0].findtext(f".//Scale{a}")) for a in "YX")
    dataset = opt_dataset(frames, images[0].findtext("Laterality"), axial_um, lateral_um)
    for group, image in zip(dataset.PerFrameFunctionalGroupsSequence, images, strict=True):
        x, y = (float(image.findtext(f".//Start/Coord/{axis}")) for axis in "XY")
        group.PlanePositionSequence[0].ImagePositionPatient = [x, 0, -y]
    return dataset


def real_forms(folder):
    """A real HEYEX export, such as `real_data / "volumes" / "healthy_1"`, as three files."""
    dataset = real_dataset(folder)
    return {
        "heyex zip": zipped({f"{folder.name}/{p.name}": p.read_bytes() for p in folder.iterdir()}),
        "multi-frame": to_bytes(dataset),
        "single frames": zipped(series_files(split(dataset))),
    }
