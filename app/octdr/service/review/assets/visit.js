// A visit: choosing its scans, and showing both eyes with what has changed.

import { byId, card, closed, facts, html, menu, stack } from "./dom.js";
import { downloads, ownerOf } from "./downloads.js";
import { etdrsCard } from "./etdrs.js";
import { add, entries, open } from "./queue.js";
import { adviceCard, banner, findingsCard, notesCard, reasons } from "./verdict.js";
import { viewer } from "./viewer.js";
import { centralThickness, plain, scansOf, verdictOf, words } from "./vocabulary.js";

const ROLES = { "": "Leave out", file: "Today", prior: "Earlier" };

/** Asks which scans belong with this one. Those of its study are proposed. */
export async function makeVisit(first) {
  const study = first.result.scan.study_uid;
  const scans = [...entries].filter(({ result, visit }) => result && !visit);
  const menus = scans.map((entry) => {
    const { study_uid, laterality } = entry.result.scan;
    const isToday = entry === first || (study && study_uid === study);
    const eye = laterality ? `${words.EYES[laterality]} eye` : "eye not stated";
    return menu(`${entry.name}, ${eye}`, ROLES, {}, isToday ? "file" : "");
  });
  byId("visit-scans").replaceChildren(...menus);
  byId("visit-error").textContent = "";
  while (await closed(byId("visit-dialog"))) {
    const roles = scans.map((entry, index) => ({ entry, field: menus[index].lastChild.value }));
    const chosen = roles.filter(({ field }) => field);
    const [subject = "", ...others] = await patientIds(chosen.map(({ entry }) => entry));
    if (!others.length) {
      const visit = chosen.map(({ entry: { load, options }, field }) => ({ field, load, options }));
      return open(add({ name: `Visit: ${first.name}`, visit, subject, simulated: first.simulated }));
    }
    byId("visit-error").textContent =
      `These scans are filed under different patient IDs: ${[subject, ...others].join(", ")}. ` +
      "Leave out the other patient's scans, or correct the ID.";
  }
}

/** The typed IDs, and then those in the files. With none typed, the service compares the files itself. */
async function patientIds(scans) {
  const ids = new Set(scans.map(({ subject }) => subject.trim()).filter(Boolean));
  if (!ids.size) return [];
  for (const entry of scans) ids.add((await ownerOf(entry).catch(() => null))?.value);
  return [...ids].filter(Boolean);
}

export function visitRows(entry) {
  const { result } = entry;
  return [
    banner(result, "Outcome", verdictOf(result).headline, html("p", {}, reasons(result), verdictOf(result).meaning)),
    notesCard([["Notes on this visit", result.notes]]),
    html("div", { class: "eyes" }, result.eyes.map(eyeColumn)),
    downloads(entry, scansOf(result)),
  ];
}

function eyeColumn(eye, index) {
  const name = eye.laterality ? `${words.EYES[eye.laterality]} eye` : `Unstated eye ${index + 1}`;
  const graded = eye.scans.filter(({ refer }) => refer !== null);
  const thickness = facts(graded.map((scan) => ["Central thickness", centralThickness(scan)]));
  const scans = eye.scans.map((scan) => {
    const map = scan.thickness_map && etdrsCard(scan);
    const picture = viewer(scan, map?.showLine);
    return [picture.element, graded.includes(scan) && findingsCard(scan, picture.showFrame), adviceCard(scan), map?.element];
  });
  const [first, ...rest] = scans.flat();
  return stack(banner(eye, name, `${name}: ${verdictOf(eye).label}`, thickness), first, eye.change && changeCard(eye.change), rest);
}

function changeCard(change) {
  const signed = (um) => `${um < 0 ? "-" : "+"}${Math.abs(um).toFixed(0)} µm`;
  const { central_thickness_um: um, within_repeatability: within, repeatability_um: limit } = change;
  const named = Object.entries(words.CHANGES).map(([field, label]) => [
    label,
    change[field].map((code) => words.FINDINGS[code]).join(", "),
  ]);
  const central = um !== null && `${signed(um)}, ${within ? "within" : "beyond"} the repeatability of ${limit.toFixed(0)} µm`;
  const subfields = Object.entries(change.etdrs ?? {})
    .filter(([name]) => name !== "centre" && change.etdrs_within_repeatability[name] === false)
    .map(([name, um]) => `${name.replace("_", " ")} ${signed(um)}`);
  return card(
    { title: "Change since the earlier scan" },
    facts([["Central thickness", central], ["Other subfields that changed", subfields.join(", ")], ...named]),
    change.notes.map(({ advice }) => html("p", { class: "muted" }, plain(advice))),
  );
}
