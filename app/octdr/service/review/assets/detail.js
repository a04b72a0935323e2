// The main pane: one entry, waiting, failed or analysed.

import { card, facts, html, icon, menu, split, stack } from "./dom.js";
import { downloads } from "./downloads.js";
import { etdrsCard } from "./etdrs.js";
import { layerCard } from "./layers.js";
import { profileCard } from "./profile.js";
import { analyse, cancel } from "./queue.js";
import { adviceCard, findingsCard, verdictCard } from "./verdict.js";
import { viewer } from "./viewer.js";
import { makeVisit, visitRows } from "./visit.js";
import { percent, scansOf, words } from "./vocabulary.js";

export function detail(entry) {
  const { result } = entry;
  const tag = entry.simulated && html("span", { class: "tag" }, "Not a real eye");
  const combine = result?.scan && html("button", { type: "button", onclick: () => makeVisit(entry) }, "Add the other eye or an earlier scan");
  const heading = html("div", { class: "scan-title" }, html("h2", { tabindex: -1 }, entry.name), tag, combine);
  if (!result) return [heading, progress(entry)];
  const { version, intended_use } = scansOf(result)[0].model;
  return [
    heading,
    html("div", { class: "result" }, progress(entry), (entry.visit ? visitRows : scanRows)(entry)),
    html("p", { class: "small-print" }, `Model ${version}. ${intended_use} Request ${result.id}.`),
  ];
}

function scanRows(entry) {
  const { result } = entry;
  const map = result.thickness_map && etdrsCard(result);
  const picture = viewer(result, map?.showLine);
  const [details, saving] = [scanCard(entry), downloads(entry, [result])];
  if (result.outcome === "ungradable") {
    return [verdictCard(result), adviceCard(result), split(picture.element, stack(details, saving))];
  }
  const findings = findingsCard(result, picture.showFrame);
  return [
    verdictCard(result),
    map ? split(stack(picture.element, findings), map.element) : split(picture.element, stack(findings, saving)),
    adviceCard(result),
    layerCard(result),
    split(profileCard(result), stack(details, map && saving)),
  ];
}

/** What is happening to the entry, if anything. Above an earlier result it is a strip. */
function progress(entry) {
  const { job, error, delayed, result } = entry;
  if (!job && !error) return null;
  const kept = result ? " The result below is the earlier one." : "";
  const [title, text, label, onclick] = job
    ? ["Analysing", delayed ? "The service is busy, so this scan is waiting." : "A volume takes longer.", "Cancel", () => cancel(entry)]
    : [result ? "It was not analysed again" : "This file was not analysed", error, "Try again", () => analyse(entry)];
  return html(
    "section",
    { class: `card ${result ? "strip" : "message"}` },
    icon(job ? "waiting" : "failed"),
    html("h3", {}, title),
    html("p", {}, text + kept),
    html("button", { type: "button", onclick }, label),
  );
}

/** What is known about the scan, and a form for what its file does not say. */
function scanCard(entry) {
  const { result: { scan, quality }, asked } = entry;
  const size = (um) => (um ? `${Number(um.toPrecision(3))} µm` : "Not stated");
  const known = facts([
    ["Image", `${scan.width} × ${scan.height} pixels`],
    ["Pixel depth", size(scan.axial_um)],
    ["Pixel width", size(scan.lateral_um)],
    ["Tracing confidence", percent(quality.score)],
  ]);
  const pixel = (label, name) =>
    html("label", {}, label, html("input", { type: "number", name, min: 0.1, step: "any", value: asked[name] }));
  const onsubmit = (event) => {
    event.preventDefault();
    const { frame, ...stated } = Object.fromEntries(new FormData(event.target));
    analyse(entry, { ...stated, frame: frame && `${frame - 1}` }); // People count frames from 1.
  };
  const frame = { type: "number", name: "frame", min: 1, max: scan.frames, value: asked.frame && Number(asked.frame) + 1 };
  const form = html(
    "form",
    { class: "fields", onsubmit },
    menu("Eye", { "": "From the file", ...words.EYES }, { name: "laterality" }, asked.laterality),
    pixel("Depth, µm", "axial_um"),
    pixel("Width, µm", "lateral_um"),
    scan.frames > 1 && html("label", {}, "Frame to report", html("input", frame)),
    html("button", {}, "Analyse again"),
  );
  const open = Object.values(asked).some(Boolean);
  const stated = html("details", { open }, html("summary", {}, `State the eye${scan.frames > 1 ? ", frame" : ""} or pixel size`), form);
  return card({ title: "Scan details" }, known, stated);
}
