"""A result as the content tree of a measurement report (PS3.16 TID 1500)."""

from pydicom import Dataset

from octdr.reporting import codes, statements
from octdr.reporting.codes import Concept, Scheme, dicom
from octdr.reporting.filing import NAMESPACE, Filing, as_uid
from octdr.reporting.sr_items import (
    Relationship,
    container,
    image_item,
    related,
    uid_item,
    value_item,
)
from octdr.reporting.sr_source import Evidence
from octdr.result import Result, ScanInfo

ENGLISH = Concept(Scheme.LANGUAGE, "en-US", "English (United States)")
FINDING_SITE = Concept(Scheme.SNOMED, "363698007", "Finding Site")


def measurement_report(result: Result, evidence: Evidence, filing: Filing) -> Dataset:
    language = value_item(dicom("121049", "Language of Content Item and Descendants"), ENGLISH)
    observer = (
        value_item(dicom("121005", "Observer Type"), dicom("121007", "Device")),
        uid_item(dicom("121012", "Device Observer UID"), as_uid(NAMESPACE)),
        value_item(dicom("121013", "Device Observer Name"), "octdr"),
    )
    procedure = value_item(dicom("121058", "Procedure reported"), codes.OCT_STUDY)
    groups = (_group(group, result, evidence, filing) for group in statements.groups(result))
    measurements = container(
        dicom("126010", "Imaging Measurements"), related(Relationship.CONTAINS, *groups)
    )
    children = [
        *related(Relationship.MODIFIER, language),
        *related(Relationship.CONTEXT, *observer),
        *related(Relationship.MODIFIER, procedure),
        *related(Relationship.CONTAINS, measurements),
    ]
    return container(dicom("126000", "Imaging Measurement Report"), children, template="1500")


def _group(group: statements.Group, result: Result, evidence: Evidence, filing: Filing) -> Dataset:
    tracking_uid = as_uid(filing.identifier(group.topic.code))
    tracking = (
        value_item(dicom("112039", "Tracking Identifier"), group.topic.meaning),
        uid_item(dicom("112040", "Tracking Unique Identifier"), tracking_uid),
    )
    algorithm = (
        value_item(dicom("111001", "Algorithm Name"), "octdr"),
        value_item(dicom("111003", "Algorithm Version"), result.model.version),
    )
    reference = evidence.reference()
    if result.scan.frames > 1 and group.topic != codes.ETDRS_GRID:
        reference.ReferencedFrameNumber = result.scan.frame + 1
    source = image_item(dicom("121112", "Source of Measurement"), reference)
    items = (value_item(each.name, each.value) for each in group.statements)
    children = [
        *related(Relationship.CONTEXT, *tracking),
        *related(Relationship.MODIFIER, _site(result.scan), *algorithm),
        *related(Relationship.CONTAINS, source, *items),
    ]
    return container(dicom("125007", "Measurement Group"), children, template="1501")


def _site(scan: ScanInfo) -> Dataset:
    site = value_item(FINDING_SITE, codes.RETINA)
    if scan.laterality:
        side = value_item(codes.LATERALITY, codes.SIDES[scan.laterality])
        site.ContentSequence = related(Relationship.MODIFIER, side)
    return site
