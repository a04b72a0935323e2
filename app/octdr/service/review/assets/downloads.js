// Reports to save. The service keeps nothing, so each one sends the scan again.

import { byId, card, html } from "./dom.js";
import { isImage } from "./files.js";
import { send } from "./queue.js";

const FORMATS = [
  { format: "pdf", label: "PDF", suffix: ".pdf" },
  { format: "png", label: "Image", suffix: ".png" },
  { format: "fhir", label: "FHIR", suffix: ".fhir.json" },
  { format: "dicom-pdf", label: "DICOM PDF", suffix: ".pdf.dcm", needsStudy: true },
  { format: "dicom-sr", label: "DICOM SR", suffix: ".sr.dcm", needsStudy: true },
];

/** `results` are those of the entry's scans. */
export function downloads(entry, results) {
  const inStudy = results.every(({ scan }) => scan.study_uid);
  const buttons = FORMATS.filter(({ needsStudy }) => inStudy || !needsStudy).map((kind) =>
    html("button", { type: "button", onclick: () => save(entry, results, kind) }, kind.label),
  );
  const actions = html("div", { class: "actions" }, buttons);
  return card({ title: "Save a report", kind: "filing" }, patient(entry), actions);
}

/** Whom the report will be filed under, with a field for the ID if the file has none. */
function patient(entry) {
  const whom = html("p", { role: "status" }, "Reading the patient ID from the file");
  const oninput = ({ target }) => {
    entry.subject = target.value;
    say(entry.subject.trim());
  };
  const input = html("input", { value: entry.subject, maxlength: 64, autocomplete: "off", oninput });
  const field = html("div", { class: "fields", hidden: true }, html("label", { class: "long" }, "Patient ID", input));
  const say = (id, more = "") =>
    whom.replaceChildren(...(id ? ["Filed under ", html("b", {}, id), more] : ["The report will name no patient."]));
  ownerOf(entry).then(
    (owner) => {
      field.hidden = Boolean(owner) && !entry.subject;
      const issuer = owner?.assigner ? ` (${owner.assigner.display})` : "";
      say(owner?.value ?? entry.subject.trim(), owner ? `${issuer}, from the file.` : "");
    },
    (error) => {
      field.hidden = false;
      whom.textContent = `The file's own patient ID, if any, could not be read. ${error.message}`;
    },
  );
  return [whom, field];
}

/** The identifier in the entry's own file, if any. A result never names it, so a FHIR report is read. */
export async function ownerOf(entry) {
  const read = async () => {
    if (!entry.visit && (await isImage(await entry.load()))) return null;
    const bundle = await (await send(entry, { format: "fhir" })).json();
    return bundle.entry[0].resource.subject?.identifier;
  };
  try {
    return await (entry.owner ??= read());
  } catch (error) {
    entry.owner = null;
    throw error;
  }
}

async function save(entry, results, { format, label, suffix }) {
  const notice = html("p", { role: "status" }, `Writing the ${label} report of ${entry.name}`);
  byId("notices").append(notice);
  try {
    const include = results.some((result) => result.thickness_map) ? "thickness_map" : "";
    const response = await send(entry, { format, include, subject: entry.subject });
    const href = URL.createObjectURL(await response.blob());
    const download = `${entry.name.replace(/\.[a-z]+$/i, "")} report${suffix}`;
    html("a", { href, download }).click();
    URL.revokeObjectURL(href);
    notice.remove();
  } catch (error) {
    // It stays until dismissed, since another scan may be open by now.
    const dismiss = html("button", { type: "button", onclick: () => failure.remove() }, "Dismiss");
    const text = `The ${label} report of ${entry.name} was not saved. ${error.message}`;
    const failure = html("p", { role: "alert" }, text, dismiss);
    notice.replaceWith(failure);
  }
}
