"""A FHIR R4 transaction: a DiagnosticReport, its Observations, and the model as a Device."""

import json
from datetime import UTC, datetime
from typing import Any
from uuid import uuid5

from octdr.options import Laterality
from octdr.reporting import statements, wording
from octdr.reporting.filing import NAMESPACE, Examined, Filing, file_under
from octdr.reporting.statements import OCT_STUDY, RETINA, SIDES, Concept
from octdr.result import ModelInfo, Result, Visit

Json = dict[str, Any]
SYSTEMS = {
    "LN": "http://loinc.org",
    "SCT": "http://snomed.info/sct",
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
    "UCUM": "http://unitsofmeasure.org",
    statements.LOCAL_SCHEME: NAMESPACE.urn,
}
CATEGORIES = "http://terminology.hl7.org/CodeSystem/observation-category"
SNOMED_LATERALITY = "272741003"


def write(examined: Examined, subject: str | None) -> bytes:
    result, filing = examined.result, file_under(examined, subject)
    device = _device(wording.results(result)[0].model)
    shared = _context(filing)
    observations = [
        _observation(group, filing) | shared | {"device": _reference(device)}
        for group in statements.groups(examined)
    ]
    report = _report(result, filing) | shared | {"result": list(map(_reference, observations))}
    entries = list(map(_entry, [report, *observations, device]))
    return json.dumps({"resourceType": "Bundle", "type": "transaction", "entry": entries}).encode()


def _context(filing: Filing) -> Json:
    """What the report and every observation say alike."""
    context: Json = {"status": "preliminary", "issued": datetime.now(UTC).isoformat("T", "seconds")}
    if filing.scanned:
        context["effectiveDateTime"] = filing.scanned.isoformat()
    if filing.patient_id:
        assigner = {"assigner": {"display": filing.issuer}} if filing.issuer else {}
        identifier = {"value": filing.patient_id} | assigner
        context["subject"] = {"type": "Patient", "identifier": identifier}
    return context


def _report(result: Result | Visit, filing: Filing) -> Json:
    scans = wording.results(result)
    provenance = wording.provenance(scans[0].model)
    report = {
        "resourceType": "DiagnosticReport",
        "id": str(filing.identifier("report")),
        "identifier": [{"type": {"text": "octdr request ID"}, "value": result.id}],
        "code": _concept(OCT_STUDY),
        "conclusion": " ".join([wording.conclusion(result), *wording.advice(result), provenance]),
        "conclusionCode": [_concept(statements.outcome(result))],
    }
    uids = sorted({each.scan.study_uid for each in scans if each.scan.study_uid})
    identifiers = [{"system": "urn:dicom:uid", "value": f"urn:oid:{uid}"} for uid in uids]
    studies = [{"type": "ImagingStudy", "identifier": each} for each in identifiers]
    return report | {"imagingStudy": studies} if studies else report


def _observation(group: statements.Group, filing: Filing) -> Json:
    observation: Json = {
        "resourceType": "Observation",
        "id": str(filing.identifier(group.key)),
        "category": [{"coding": [{"system": CATEGORIES, "code": "imaging"}]}],
        "code": _concept(group.topic),
        "bodySite": _body_site(group.laterality),
    }
    if group.part:
        observation["derivedFrom"] = [{"display": group.part}]
    for name, value in group.statements:
        # FHIR forbids a component to repeat the observation's own code.
        if name == group.topic:
            observation |= _value(value)
        else:
            observation.setdefault("component", []).append({"code": _concept(name)} | _value(value))
    return observation


def _body_site(laterality: Laterality | None) -> Json:
    if not laterality:
        return _concept(RETINA)
    # R4's bodySite has no field for the side, so the code is a SNOMED expression.
    side = SIDES[laterality]
    expression = f"{RETINA.code}:{SNOMED_LATERALITY}={side.code}"
    coding = {"system": SYSTEMS["SCT"], "code": expression}
    return {"coding": [coding], "text": f"{side.meaning} retina"}


def _device(model: ModelInfo) -> Json:
    return {
        "resourceType": "Device",
        "id": str(uuid5(NAMESPACE, model.sha256)),
        "identifier": [{"type": {"text": "SHA-256 of the models"}, "value": model.sha256}],
        "deviceName": [{"name": "octdr", "type": "model-name"}],
        "version": [{"value": model.version}],
        "note": [{"text": model.intended_use}],
    }


def _value(value: statements.Value) -> Json:
    if isinstance(value, statements.Quantity):
        unit = {"unit": value.unit.meaning, "system": SYSTEMS["UCUM"], "code": value.unit.code}
        return {"valueQuantity": {"value": value.value} | unit}
    if isinstance(value, Concept):
        return {"valueCodeableConcept": _concept(value)}
    return {"valueString": value}


def _concept(concept: Concept) -> Json:
    coding = {"system": SYSTEMS[concept.scheme], "code": concept.code, "display": concept.meaning}
    return {"coding": [coding], "text": concept.meaning}


def _reference(resource: Json) -> Json:
    return {"reference": f"urn:uuid:{resource['id']}"}


def _entry(resource: Json) -> Json:
    # PUT, so that filing the same report again replaces it.
    request = {"method": "PUT", "url": f"{resource['resourceType']}/{resource['id']}"}
    return {"fullUrl": _reference(resource)["reference"], "resource": resource, "request": request}
