"""Ophthalmic Tomography objects, built from PS3.3 A.52."""

import io

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

PATIENT_NAME = "Testpatient^Simulated"
PATIENT_ID = "SIM-0001"
BIRTH_DATE = "19611107"
_WHEN = "20240102030405"


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def code(value, scheme, meaning):
    return [item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]


def opt_dicom(pixels, *facts, **options):
    """`opt_dataset`, as a file."""
    return to_bytes(opt_dataset(pixels, *facts, **options))


def to_bytes(dataset):
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def opt_dataset(pixels, laterality="R", axial_um=3.9, lateral_um=11.7, frame_um=120, **attributes):
    """One B-scan or a stack of them, uint8 or uint16, as a raster from superior to inferior.

    Columns run toward the patient's left, so the nasal side of a right eye is on the right.
    Any other argument is a DICOM keyword to set, or to leave out if it is None.
    """
    frames = np.asarray(pixels).reshape(-1, *np.shape(pixels)[-2:])
    dataset = item(**_identity(), **_acquisition(), **_image(frames))
    dataset.ImageLaterality = laterality
    dataset.AnatomicRegionSequence = code("5665001", "SCT", "Retina")
    dataset.SharedFunctionalGroupsSequence = [_shared(laterality, axial_um, lateral_um)]
    dataset.PerFrameFunctionalGroupsSequence = [_frame(i, frame_um) for i in range(len(frames))]
    dataset.update(_dimensions())
    for keyword, value in attributes.items():
        if value is None:
            dataset.pop(keyword, None)
        else:
            setattr(dataset, keyword, value)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def _identity():
    return {
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": uid.OphthalmicTomographyImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": uid.generate_uid(),
        "FrameOfReferenceUID": uid.generate_uid(),
        "PositionReferenceIndicator": "",
        "PatientName": PATIENT_NAME,
        "PatientID": PATIENT_ID,
        "PatientBirthDate": BIRTH_DATE,
        "PatientSex": "O",
        "StudyDate": _WHEN[:8],
        "StudyTime": _WHEN[8:],
        "StudyID": "1",
        "AccessionNumber": "A1",
        "ReferringPhysicianName": "",
        "Modality": "OPT",
        "SeriesNumber": 1,
        "InstanceNumber": 1,
        "Manufacturer": "octdr",
        "ManufacturerModelName": "simulator",
        "DeviceSerialNumber": "0",
        "SoftwareVersions": "0",
    }


def _acquisition():
    scanner = code("392012008", "SCT", "Optical Coherence Tomography Scanner")
    return {
        "ContentDate": _WHEN[:8],
        "ContentTime": _WHEN[8:],
        "AcquisitionDateTime": _WHEN,
        "AcquisitionDuration": 1.0,
        "AcquisitionNumber": 1,
        "AcquisitionContextSequence": [],
        "AcquisitionDeviceTypeCodeSequence": scanner,
        "LightPathFilterTypeStackCodeSequence": [],
        "DetectorType": "INT",
        "IlluminationWaveLength": 840.0,
        "IlluminationPower": 750.0,
        "IlluminationBandwidth": 50.0,
        "DepthSpatialResolution": 5.0,
        "MaximumDepthDistortion": 1.0,
        "AlongScanSpatialResolution": 15.0,
        "MaximumAlongScanDistortion": 1.0,
        "AcrossScanSpatialResolution": 15.0,
        "MaximumAcrossScanDistortion": 1.0,
        "AxialLengthOfTheEye": None,
        "HorizontalFieldOfView": None,
        "RefractiveStateSequence": [],
        "EmmetropicMagnification": None,
        "IntraOcularPressure": None,
        "PupilDilated": "",
    }


def _image(frames):
    bits = 8 * frames.itemsize
    return {
        "ImageType": ["ORIGINAL", "PRIMARY"],
        "NumberOfFrames": frames.shape[0],
        "Rows": frames.shape[1],
        "Columns": frames.shape[2],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "PixelRepresentation": 0,
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PresentationLUTShape": "IDENTITY",
        "LossyImageCompression": "00",
        "BurnedInAnnotation": "NO",
        "ConcatenationFrameOffsetNumber": 0,
        "InConcatenationNumber": 1,
        "InConcatenationTotalNumber": 1,
        "PixelData": frames.tobytes(),
    }


def _shared(laterality, axial_um, lateral_um):
    spacing = [round(axial_um / 1000, 8), round(lateral_um / 1000, 8)]
    retina = code("5665001", "SCT", "Retina")
    return item(
        PixelMeasuresSequence=[item(PixelSpacing=spacing, SliceThickness=0.015)],
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        FrameAnatomySequence=[item(FrameLaterality=laterality, AnatomicRegionSequence=retina)],
    )


def _frame(index, frame_um):
    content = item(
        FrameAcquisitionDateTime=_WHEN,
        FrameReferenceDateTime=_WHEN,
        FrameAcquisitionDuration=10.0,
        StackID="1",
        InStackPositionNumber=index + 1,
        DimensionIndexValues=[index + 1],
    )
    position = item(ImagePositionPatient=[0, 0, round(-index * frame_um / 1000, 6)])
    return item(FrameContentSequence=[content], PlanePositionSequence=[position])


def _dimensions():
    organisation = uid.generate_uid()
    index = item(
        DimensionOrganizationUID=organisation,
        DimensionIndexPointer="InStackPositionNumber",
        FunctionalGroupPointer="FrameContentSequence",
    )
    return {
        "DimensionOrganizationSequence": [item(DimensionOrganizationUID=organisation)],
        "DimensionIndexSequence": [index],
    }
