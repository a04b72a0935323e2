// Reports to save. The service keeps nothing, so each one sends the scan again.

import { diagnose } from "./api.js";
import { card, html } from "./dom.js";

const FORMATS = [
  { format: "pdf", label: "PDF", suffix: ".pdf" },
  { format: "png", label: "Image", suffix: ".png" },
  { format: "fhir", label: "FHIR", suffix: ".fhir.json" },
  { format: "dicom-sr", label: "DICOM SR", suffix: ".sr.dcm" },
];

export function downloads(scan) {
  const isDicom = scan.result.scan.study_uid !== null;
  const status = html("p", { class: "muted", role: "status" });
  const oninput = ({ target }) => (scan.subject = target.value);
  const subject = html("input", { value: scan.subject, maxlength: 64, autocomplete: "off", oninput });
  const buttons = FORMATS.filter(({ format }) => isDicom || format !== "dicom-sr").map((kind) =>
    html("button", { type: "button", onclick: () => save(scan, kind, status) }, kind.label),
  );
  const label = isDicom ? "Patient ID, if the file has none" : "Patient ID, optional";
  const fields = html("div", { class: "fields" }, html("label", { class: "long" }, label, subject));
  const actions = html("div", { class: "actions" }, buttons);
  return card({ title: "Save a report" }, fields, actions, status);
}

async function save(scan, { format, label, suffix }, status) {
  status.textContent = `Writing the ${label} report`;
  try {
    const include = scan.result.thickness_map && format !== "png" ? "thickness_map" : "";
    const parameters = { ...scan.options, format, include };
    const response = await diagnose(await scan.load(), parameters, scan.subject);
    const href = URL.createObjectURL(await response.blob());
    const download = `${scan.name.replace(/\.[a-z]+$/i, "")} report${suffix}`;
    html("a", { href, download }).click();
    URL.revokeObjectURL(href);
    status.textContent = `The ${label} report is in your downloads.`;
  } catch (error) {
    status.textContent = `Not saved. ${error.message}`;
  }
}
