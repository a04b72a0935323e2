// The table of layers: thickness, and DR probability by each marker and by all four fused.

import { card, html } from "./dom.js";
import { SOURCES, percent, probabilityOf, tint, words } from "./vocabulary.js";

const CELL_TINT = 0.4; // Pale enough to leave the figures legible.

export function layerCard({ layers, scan }, highlight) {
  const [field, unit] = scan.axial_um ? ["thickness_um", "µm"] : ["thickness_px", "pixels"];
  const sources = Object.keys(SOURCES);
  const heading = (text, attributes) => html("th", { scope: "col", ...attributes }, text);
  const head = [
    [
      heading("Inner to outer", { rowspan: 2 }),
      heading(`Thickness, ${unit}`, { rowspan: 2 }),
      heading("DR probability", { colspan: sources.length, scope: "colgroup" }),
    ],
    sources.map((source) => heading(SOURCES[source])),
  ].map((cells) => html("tr", {}, cells));

  const rows = layers.map((layer, index) => {
    const [pick, drop] = [() => highlight(index), () => highlight(null)];
    return html(
      "tr",
      { tabindex: 0, onpointerenter: pick, onfocus: pick, onpointerleave: drop, onblur: drop },
      html("th", { scope: "row" }, html("b", {}, layer.name), html("span", {}, words.layers[layer.name])),
      html("td", {}, layer[field].toFixed(1)),
      sources.map((source) => cell(probabilityOf(layer, source), source)),
    );
  });
  const table = html("table", {}, html("thead", {}, head), html("tbody", {}, rows));
  return card({ title: "Layers" }, html("div", { class: "scrolls" }, table));
}

function cell(probability, source) {
  const style = { background: tint(probability, CELL_TINT) };
  return html("td", { class: source }, html("span", { style }, percent(probability)));
}
