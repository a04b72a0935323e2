// A volume's thickness map, with the ETDRS grid, the lesions, and the line of the frame on show.

import { extent } from "./curves.js";
import { card, html, menu, svg } from "./dom.js";
import { PARTS } from "./profile.js";
import { blend, colours, gradient, rgb, words } from "./vocabulary.js";

const RADII_UM = [500, 1500, 3000];
const REACH_UM = 3500;

/** Gives the card, and `showLine(frame)`. */
export function etdrsCard(result) {
  const { thickness_map: thickness, scan } = result;
  const holder = html("div", { class: "etdrs" });
  const current = svg("path", { class: "current-line" });
  const toUm = ([column, row]) => [
    (column - thickness.fovea[0]) * thickness.column_um,
    (row - thickness.fovea[1]) * thickness.row_um,
  ];
  /** The stretch of a frame's line between two shares of its length. */
  const along = ({ line }, ...shares) => {
    const [start, end] = line.map(toUm);
    return `M${shares.map((share) => start.map((um, axis) => um + share * (end[axis] - um))).join(" ")}`;
  };
  const marks = (result.frames ?? []).filter(({ line }) => line).flatMap((frame) =>
    (frame.lesions ?? []).map(({ code, outline }) => {
      const d = along(frame, ...extent(outline.map(([column]) => column / scan.width)));
      return svg("path", { class: "mark", d, stroke: rgb(colours.LESIONS[code]) });
    }),
  );
  const draw = (part) => {
    const isRetina = part === "retina";
    const [least, most] = isRetina ? colours.MAP_RANGE_UM : (extent(thickness.maps[part].flat()) ?? [0, 0]);
    const box = `${-REACH_UM} ${-REACH_UM} ${2 * REACH_UM} ${2 * REACH_UM}`;
    const bar = html("i", { style: { background: gradient(colours.MAP_SHADES) } });
    holder.replaceChildren(
      svg(
        "svg",
        { viewBox: box, role: "group", "aria-label": `${PARTS[part]}: thickness by subfield` },
        heatMap(thickness, part, (um) => blend(colours.MAP_SHADES, (um - least) / (most - least || 1))),
        marks,
        grid(),
        current,
        figures(thickness.etdrs[part], isRetina ? thickness.against_normal : {}, scan.laterality),
      ),
      html("p", { class: "scale" }, `${least.toFixed(0)} µm`, bar, `${most.toFixed(0)} µm`),
      html("p", { class: "muted" }, words.MAP_CAPTION),
    );
  };
  draw("retina");
  const controls = menu("Map of", PARTS, { onchange: ({ target }) => draw(target.value) });
  const showLine = (frame) => current.setAttribute("d", frame.line ? along(frame, 0, 1) : "");
  return { element: card({ title: "ETDRS grid", controls }, holder), showLine };
}

function heatMap({ maps, fovea, column_um, row_um }, part, shade) {
  const [width, height] = [maps[part][0].length, maps[part].length];
  const levels = maps[part].flat().flatMap((um) => (um === null ? [0, 0, 0, 0] : [...shade(um), 255]));
  const canvas = html("canvas", { width, height });
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(levels), width), 0, 0);
  return svg("image", {
    href: canvas.toDataURL(),
    x: -(fovea[0] + 0.5) * column_um,
    y: -(fovea[1] + 0.5) * row_um,
    width: width * column_um,
    height: height * row_um,
    preserveAspectRatio: "none",
  });
}

function grid() {
  const [inner, outer] = [RADII_UM[0], RADII_UM[2]].map((radius) => radius * Math.SQRT1_2);
  const spokes = [0, 90, 180, 270].map((degrees) =>
    svg("path", { d: `M${inner},${inner} ${outer},${outer}`, transform: `rotate(${degrees})` }),
  );
  return svg("g", { class: "rings" }, RADII_UM.map((r) => svg("circle", { r })), spokes);
}

/** As on a fundus photograph, where a right eye's nasal side is on the right. */
function figures(subfields, againstNormal, laterality) {
  const nasal = laterality === "L" ? -1 : 1;
  const sides = { superior: [0, -1], nasal: [nasal, 0], inferior: [0, 1], temporal: [-nasal, 0] };
  const figure = (name, x, y) => {
    const value = subfields[name]?.toFixed(0) ?? "n/a";
    const mark = words.ABNORMAL[againstNormal[name]] ?? "";
    const label = `${name.replace("_", " ")}: ${value}${mark && `, ${againstNormal[name]}`}`;
    return svg("text", { x, y, class: mark && "abnormal", role: "img", "aria-label": label }, value + mark);
  };
  const around = Object.entries(sides).flatMap(([side, [x, y]]) => [
    figure(`inner_${side}`, 1080 * x, 1000 * y),
    figure(`outer_${side}`, 2250 * x, 2250 * y),
    svg("text", { class: "side", x: 3270 * x, y: 3270 * y }, side[0].toUpperCase()),
  ]);
  return [figure("centre", 0, 0), ...around];
}
