// Thickness along the B-scan, of the whole retina or of one layer.

import { band, boundariesOf, extent, frameOf, line } from "./curves.js";
import { card, html, menu, svg } from "./dom.js";
import { words } from "./vocabulary.js";

const TICKS = [0, 0.25, 0.5, 0.75, 1];

export const PARTS = { retina: "Whole retina", ...words.LAYERS };

export function profileCard(result) {
  const curves = boundariesOf(result);
  const holder = html("div");
  const draw = (part) => {
    const index = result.layers.findIndex(({ name }) => name === part);
    const [upper, lower] = index < 0 ? [curves[0], curves.at(-1)] : curves.slice(index);
    const size = result.scan.axial_um ?? 1;
    const thickness = upper.map((row, x) =>
      row === null || lower[x] === null ? null : (lower[x] - row) * size,
    );
    holder.replaceChildren(...chart(thickness, result.scan, PARTS[part]));
  };
  draw("retina");
  const controls = menu("Profile of", PARTS, { onchange: ({ target }) => draw(target.value) });
  return card({ title: "Thickness profile", kind: "profile", controls }, holder);
}

function chart(thickness, scan, name) {
  const { left, width } = frameOf(scan);
  const unit = scan.axial_um ? "µm" : "pixels";
  const [least, most] = extent(thickness) ?? [0, 0];
  const ceiling = roundCeiling(most);
  const heights = thickness.map((value) => (value === null ? null : 100 - (100 * value) / ceiling));
  const fovea = scan.fovea_column === null ? null : scan.fovea_column - left;
  const atFovea = thickness[fovea] ?? null;
  const place = scan.through_fovea ? "at the fovea" : "nearest the fovea";
  const summary =
    `${name}: ${least.toFixed(0)} to ${most.toFixed(0)} ${unit}` +
    (atFovea === null ? "." : `, and ${atFovea.toFixed(0)} ${place} (dashed).`);

  const plot = svg(
    "svg",
    { viewBox: `0 0 ${width} 100`, preserveAspectRatio: "none", role: "img", "aria-label": summary },
    TICKS.map((share) => svg("path", { class: "grid", d: `M0,${100 * share}H${width}` })),
    svg("path", { class: "area", d: band(heights, heights.map(() => 100)) }),
    svg("path", { class: "curve", d: line(heights) }),
    fovea !== null && svg("path", { class: "pit", d: `M${fovea},0V100` }),
  );
  const across = (share) =>
    scan.lateral_um
      ? `${((share * width * scan.lateral_um) / 1000).toFixed(1)} mm`
      : `${Math.round(left + share * (width - 1))} px`;
  const axis = (side, label) =>
    html("div", { class: side, "aria-hidden": "true" }, TICKS.map((share) => html("span", {}, label(share))));
  return [
    html("div", { class: "chart" }, axis("y", (share) => (1 - share) * ceiling), plot, axis("x", across)),
    html("p", { class: "muted" }, summary),
  ];
}

/** The top of an axis whose four steps are round numbers. */
function roundCeiling(most) {
  const step = Math.max(most / 4, 1);
  const power = 10 ** Math.floor(Math.log10(step));
  return 4 * power * [1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10].find((factor) => factor * power >= step);
}
