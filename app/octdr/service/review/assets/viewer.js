// The B-scan, with its boundaries and its layers tinted by DR probability.

import { band, boundariesOf, extent, frameOf, line } from "./curves.js";
import { card, html, menu, svg } from "./dom.js";
import { SOURCES, gradient, percent, probabilityOf, rgb, tint, words } from "./vocabulary.js";

const MARGIN = 0.3; // Kept above and below the retina, as a share of the rows that it spans.
const preferences = { boundaries: true, close: true, source: "fused" }; // Kept from scan to scan.

/** Gives the card, and `highlight(index)`, which picks out one layer, or none for null. */
export function viewer(result) {
  const { width, height } = frameOf(result.scan);
  const image = svg("image", {
    href: `data:image/png;base64,${result.image}`,
    ...{ x: -0.5, y: -0.5, width, height, preserveAspectRatio: "none" },
  });
  const picture = svg("svg", { class: "bscan", role: "img", preserveAspectRatio: "none" }, image);
  const showRows = (top, bottom) =>
    picture.setAttribute("viewBox", `-0.5 ${top - 0.5} ${width} ${bottom - top}`);
  if (result.outcome === "ungradable") {
    showRows(0, height);
    picture.setAttribute("aria-label", "The B-scan as received");
    const stage = html("div", { class: "stage" }, picture);
    return { element: card({ title: "The scan as received", kind: "viewer" }, stage) };
  }

  const curves = boundariesOf(result);
  const readout = html("p", { class: "readout" });
  const bands = result.layers.map((_, index) =>
    svg("path", {
      class: "band",
      d: band(curves[index], curves[index + 1]),
      onpointerenter: () => highlight(index),
      onpointerleave: () => highlight(null),
    }),
  );
  const paths = curves.map((curve) => svg("path", { d: line(curve) }));
  const lines = svg("g", { class: "boundaries", stroke: rgb(words.boundary) }, paths);
  const outline = svg("path", { class: "outline" });
  const scale = colourScale();
  picture.append(...bands, lines, outline);
  picture.setAttribute("aria-label", "The B-scan with its layers. The table of layers gives the figures.");

  function highlight(index) {
    outline.setAttribute("d", index === null ? "" : bands[index].getAttribute("d"));
    readout.textContent = index === null ? "" : describe(result.layers[index]);
  }

  function draw() {
    showRows(...(preferences.close ? around(curves, height) : [0, height]));
    lines.setAttribute("display", preferences.boundaries ? "inline" : "none");
    scale.hidden = preferences.source === "none";
    result.layers.forEach((layer, index) => {
      const probability = probabilityOf(layer, preferences.source) ?? null;
      const fill = probability === null ? "transparent" : tint(probability, words.tintOpacity);
      bands[index].setAttribute("fill", fill);
    });
  }

  draw();
  const stage = html("div", { class: "stage" }, picture, foveaMark(result.scan), readout);
  const element = card({ title: "B-scan", kind: "viewer", controls: controls(draw) }, stage, scale);
  return { element, highlight };
}

function describe(layer) {
  const source = preferences.source === "none" ? "fused" : preferences.source;
  const probability = percent(probabilityOf(layer, source));
  return `${words.layers[layer.name]}: ${probability} (${SOURCES[source]})`;
}

function around(curves, height) {
  const [top, bottom] = extent(curves.flat()) ?? [0, height];
  const margin = MARGIN * (bottom - top);
  return [Math.max(top - margin, 0), Math.min(bottom + margin, height)];
}

function controls(draw) {
  const prefer = (name, property) => (event) => {
    preferences[name] = event.target[property];
    draw();
  };
  const toggle = (name, label) => {
    const attributes = { checked: preferences[name], onchange: prefer(name, "checked") };
    return html("label", {}, html("input", { type: "checkbox", ...attributes }), label);
  };
  const tints = { ...SOURCES, none: "None" };
  return [
    toggle("boundaries", "Boundaries"),
    toggle("close", "Zoom to retina"),
    menu("Tint", tints, { onchange: prefer("source", "value") }, preferences.source),
  ];
}

function foveaMark(scan) {
  if (scan.fovea_column === null) return null;
  const { left, width } = frameOf(scan);
  const style = { left: `${(100 * (scan.fovea_column - left + 0.5)) / width}%` };
  return html("span", { class: "fovea", style }, scan.through_fovea ? "Fovea" : "Nearest to fovea");
}

function colourScale() {
  const bar = html("i", { style: { background: gradient(words.tintStops) } });
  return html("p", { class: "scale" }, "Like healthy, 0%", bar, "100%, like DR");
}
