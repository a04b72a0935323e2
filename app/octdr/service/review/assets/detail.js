// The main pane: one scan, waiting, failed or analysed.

import { html, icon } from "./dom.js";
import { downloads } from "./downloads.js";
import { etdrsCard } from "./etdrs.js";
import { layerCard } from "./layers.js";
import { profileCard } from "./profile.js";
import { scanCard } from "./scan.js";
import { adviceCard, verdictCard } from "./verdict.js";
import { viewer } from "./viewer.js";

/** `again(options)` analyses the scan anew. */
export function detail(scan, again) {
  const title = html("h2", { tabindex: -1 }, scan.name);
  const tag = scan.simulated && html("span", { class: "tag" }, "Not a real eye");
  const heading = html("div", { class: "scan-title" }, title, tag);
  if (scan.error) return [heading, failure(scan.error, () => again({}))];
  if (!scan.result) return [heading, message("waiting", "Analysing", "A large volume takes longer.")];

  const { result } = scan;
  const { version, intended_use } = result.model;
  const shown = viewer(result);
  const rows =
    result.outcome === "ungradable"
      ? [split(shown.element, stack(scanCard(scan, again), downloads(scan)))]
      : [
          split(shown.element, layerCard(result, shown.highlight)),
          result.thickness_map && split(profileCard(result), etdrsCard(result)),
          result.thickness_map
            ? split(scanCard(scan, again), downloads(scan))
            : split(profileCard(result), stack(scanCard(scan, again), downloads(scan))),
        ];
  return [
    heading,
    html("div", { class: "result" }, verdictCard(result), adviceCard(result), rows),
    html("p", { class: "small-print" }, `Model ${version}. ${intended_use} Request ${result.id}.`),
  ];
}

const split = (...cards) => html("div", { class: "split" }, cards);
const stack = (...cards) => html("div", { class: "stack" }, cards);

function failure(reason, retry) {
  const button = html("button", { type: "button", onclick: retry }, "Try again");
  return message("failed", "This file was not analysed", reason, button);
}

function message(state, title, text, action) {
  const content = [icon(state), html("h3", {}, title), html("p", {}, text), action];
  return html("section", { class: `card message ${state}` }, content);
}
