// The twelve layers: tinted by DR probability on the scan, beside the table of their figures.

import { band, boundariesOf, line } from "./curves.js";
import { card, html, menu, svg, toggle } from "./dom.js";
import { bscan, outlines } from "./viewer.js";
import { colours, gradient, percent, rgb, tint, words } from "./vocabulary.js";

const CELL_TINT = 0.4; // Pale enough to leave the figures legible.
const SOURCES = { fused: "Fused", ...words.MARKERS };
const preferences = { boundaries: true, source: "fused" }; // Kept from scan to scan.

const probabilityOf = (layer, source) =>
  (source === "fused" ? layer.dr_probability : layer.marker_probabilities[source]) ?? null;

export function layerCard(result) {
  const { layers, scan } = result;
  const { picture, image, zoom } = bscan(result, "The B-scan with its layers. The table gives the figures.");
  const curves = boundariesOf(result);
  const pointing = (index) => ({ onpointerenter: () => highlight(index), onpointerleave: () => highlight(null) });
  const bands = layers.map((_, i) => svg("path", { class: "band", d: band(curves[i], curves[i + 1]), ...pointing(i) }));
  const paths = curves.map((curve) => svg("path", { d: line(curve) }));
  const lines = svg("g", { class: "boundaries", stroke: rgb(colours.BOUNDARY) }, paths);
  const outline = svg("path", { class: "outline" });
  const readout = html("p", { class: "readout" });
  const bar = html("i", { style: { background: gradient(colours.TINT_STOPS) } });
  const scale = html("p", { class: "scale" }, words.TINT_ENDS[0], bar, words.TINT_ENDS[1]);
  // A layer's tint says nothing of a lesion inside it, so lesions are left untinted.
  const lesions = () => outlines(result.lesions, scan);
  const untinted = svg("g", { class: "untinted" }, svg("g", { "clip-path": "url(#lesions)" }, image.cloneNode()), lesions());
  picture.append(svg("clipPath", { id: "lesions" }, lesions()), ...bands, lines, untinted, outline);

  function highlight(index) {
    outline.setAttribute("d", index === null ? "" : bands[index].getAttribute("d"));
    const source = preferences.source === "none" ? "fused" : preferences.source;
    const describe = (layer) => `${words.LAYERS[layer.name]}: ${percent(probabilityOf(layer, source))} (${SOURCES[source]})`;
    readout.textContent = index === null ? "" : describe(layers[index]);
  }

  function draw() {
    lines.setAttribute("display", preferences.boundaries ? "inline" : "none");
    scale.hidden = preferences.source === "none";
    layers.forEach((layer, index) => {
      const probability = probabilityOf(layer, preferences.source);
      bands[index].setAttribute("fill", probability === null ? "transparent" : tint(probability, colours.TINT_OPACITY));
    });
  }

  const onchange = ({ target }) => {
    preferences.source = target.value;
    draw();
  };
  const controls = [
    toggle("Boundaries", preferences, "boundaries", draw),
    menu("Tint", { ...SOURCES, none: "None" }, { onchange }, preferences.source),
  ];
  zoom(true);
  draw();
  const tinted = html("div", { class: "viewer" }, html("div", { class: "stage" }, picture, readout), scale);
  const focusing = (index) => ({ ...pointing(index), onfocus: () => highlight(index), onblur: () => highlight(null) });
  const figures = html("div", { class: "scrolls" }, table(result, focusing));
  return card({ title: "Layers", controls }, html("div", { class: "layers" }, tinted, figures));
}

function table({ layers, scan }, listeners) {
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
  const rows = layers.map((layer, index) =>
    html(
      "tr",
      { tabindex: 0, ...listeners(index) },
      html("th", { scope: "row" }, html("b", {}, layer.name), html("span", {}, words.LAYERS[layer.name])),
      html("td", {}, layer[field]?.toFixed(1)),
      sources.map((source) => cell(probabilityOf(layer, source), source)),
    ),
  );
  return html("table", {}, html("thead", {}, head), html("tbody", {}, rows));
}

function cell(probability, source) {
  const figure = probability !== null && html("span", { style: { background: tint(probability, CELL_TINT) } }, percent(probability));
  return html("td", { class: source }, figure);
}
