// What is known about the scan, and a form for what its file does not say.

import { card, facts, html, menu } from "./dom.js";
import { percent, words } from "./vocabulary.js";

export function scanCard({ result, options }, again) {
  const { scan, quality } = result;
  const size = (um) => (um ? `${Number(um.toPrecision(3))} µm` : "Not stated");
  const known = facts([
    ["Image", `${scan.width} × ${scan.height} pixels`],
    ["Pixel depth", size(scan.axial_um)],
    ["Pixel width", size(scan.lateral_um)],
    ["Tracing confidence", percent(quality.score)],
  ]);
  const number = (label, name, attributes) =>
    html("label", {}, label, html("input", { type: "number", name, ...attributes }));
  const pixel = (label, name) => number(label, name, { min: 0.1, step: "any", value: options[name] });
  const onsubmit = (event) => {
    event.preventDefault();
    const { frame = "", ...stated } = Object.fromEntries(new FormData(event.target));
    again({ ...stated, frame: frame && frame - 1 }); // People count frames from 1.
  };
  const frame = Number.isInteger(options.frame) && options.frame + 1;
  const form = html(
    "form",
    { class: "fields", onsubmit },
    menu("Eye", { "": "From the file", ...words.eyes }, { name: "laterality" }, options.laterality),
    pixel("Depth, µm", "axial_um"),
    pixel("Width, µm", "lateral_um"),
    scan.frames > 1 && number("Frame", "frame", { min: 1, max: scan.frames, value: frame }),
    html("button", {}, "Analyse again"),
  );
  const summary = html("summary", {}, `State the eye${scan.frames > 1 ? ", frame" : ""} or pixel size`);
  return card({ title: "Scan details" }, known, html("details", {}, summary, form));
}
