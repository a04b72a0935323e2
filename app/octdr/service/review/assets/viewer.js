// The B-scan with its lesions outlined. A volume scrolls frame by frame.

import { boundariesOf, extent, frameOf } from "./curves.js";
import { card, html, svg, toggle } from "./dom.js";
import { colours, rgb, words } from "./vocabulary.js";

const MARGIN = 0.3; // Kept above and below the retina, as a share of the rows that it spans.
const WHEEL_STEP = 40; // A touchpad sends many small movements.
const preferences = { outlines: true, close: true }; // Kept from scan to scan.

/** The result's own frame, in its pixels, with `zoom(close)`. */
export function bscan(result, label) {
  const { width, height } = frameOf(result.scan);
  const href = `data:image/png;base64,${result.image}`;
  const image = svg("image", { href, x: -0.5, y: -0.5, width, height, preserveAspectRatio: "none" });
  const picture = svg("svg", { class: "bscan", role: "img", "aria-label": label, preserveAspectRatio: "none" }, image);
  const zoom = (close) => {
    const [top, bottom] = (close && extent(boundariesOf(result).flat())) || [0, height];
    const margin = MARGIN * (bottom - top);
    const [first, last] = [Math.max(top - margin, 0), Math.min(bottom + margin, height)];
    picture.setAttribute("viewBox", `-0.5 ${first - 0.5} ${width} ${last - first}`);
  };
  return { picture, image, href, zoom };
}

export function outlines(lesions, scan) {
  const { left, top } = frameOf(scan);
  return (lesions ?? []).map(({ code, outline }) => {
    const [name, colour] = [words.FINDINGS[code], colours.LESIONS[code]];
    const points = outline.map(([x, y]) => `${x - left},${y - top}`).join(" ");
    return svg("polygon", { class: "lesion", points, stroke: rgb(colour), fill: rgb(colour, 0.15) }, svg("title", {}, name));
  });
}

/** Gives the card, and `showFrame(number)`. `onframe` hears of each frame shown. */
export function viewer(result, onframe) {
  const { scan } = result;
  const graded = result.outcome !== "ungradable";
  const { picture, image, href, zoom } = bscan(result, "The B-scan");
  const frames = (result.frames ?? []).filter(({ frame, image }) => image || frame === scan.frame);
  const isVolume = frames.length > 1;
  const lesions = svg("g");
  const fovea = graded && foveaMark(scan);
  const readout = html("p", { class: "readout" });
  const oninput = () => draw();
  const value = Math.max(frames.findIndex(({ frame }) => frame === scan.frame), 0);
  const slider = html("input", { type: "range", "aria-label": "Frame", max: Math.max(frames.length - 1, 0), value, oninput });
  picture.append(lesions);

  function draw() {
    const shown = frames[slider.value];
    const isOwn = !isVolume || shown.frame === scan.frame;
    zoom(graded && !isVolume && preferences.close); // Other frames come with no boundaries.
    image.setAttribute("href", isOwn ? href : `data:image/jpeg;base64,${shown.image}`);
    lesions.replaceChildren(...(graded && preferences.outlines ? outlines(isOwn ? result.lesions : shown.lesions, scan) : []));
    if (fovea) fovea.hidden = !isOwn;
    if (!isVolume) return;
    const seen = shown.problem ? ["Could not be read"] : shown.findings.map(({ code }) => words.FINDINGS[code]);
    readout.textContent = [`Frame ${shown.frame + 1} of ${scan.frames}`, ...seen].join(" · ");
    slider.setAttribute("aria-valuetext", readout.textContent);
    onframe?.(shown);
  }

  function move(index) {
    slider.value = index;
    draw();
  }

  let rolled = 0;
  const scrolling = {
    tabindex: 0,
    role: "group",
    "aria-label": "Frames: use the wheel or the arrow keys",
    onwheel: (event) => {
      event.preventDefault();
      rolled += event.deltaMode ? WHEEL_STEP * event.deltaY : event.deltaY;
      if (Math.abs(rolled) < WHEEL_STEP) return;
      move(slider.valueAsNumber + Math.sign(rolled));
      rolled = 0;
    },
    onkeydown: (event) => {
      const all = frames.length;
      const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, End: all, Home: -all }[event.key];
      if (!step) return;
      event.preventDefault();
      move(slider.valueAsNumber + step);
    },
  };
  const showFrame = (number) => {
    const distances = frames.map(({ frame }) => Math.abs(frame - number));
    move(distances.indexOf(Math.min(...distances)));
  };

  draw();
  const stage = html("div", { class: "stage", ...(isVolume && scrolling) }, picture, fovea, readout);
  const controls = graded && [
    toggle("Outlines", preferences, "outlines", draw),
    !isVolume && toggle("Zoom to retina", preferences, "close", draw),
  ];
  const title = graded ? "B-scan" : "The scan, shown in grey";
  return { element: card({ title, kind: "viewer", controls }, stage, isVolume && slider), showFrame };
}

function foveaMark(scan) {
  if (scan.fovea_column === null) return null;
  const { left, width } = frameOf(scan);
  const style = { left: `${(100 * (scan.fovea_column - left + 0.5)) / width}%` };
  return html("span", { class: "fovea", style }, scan.through_fovea ? "Fovea" : "Nearest to fovea");
}
