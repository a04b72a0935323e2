// The outcome in plain words, the findings behind it, and what else the reader should know.

import { card, facts, html, icon } from "./dom.js";
import { action, centralThickness, colours, percent, plain, rgb, scansOf, verdictOf, words } from "./vocabulary.js";

/** Of a scan, an eye or a visit. */
export function banner(judged, label, headline, ...content) {
  const colour = colours.OUTCOMES[judged.outcome];
  const title = html("div", { class: "headline" }, icon(judged.outcome), html("h3", {}, headline), html("strong", {}, action(judged)));
  const attributes = { class: "card verdict", "aria-label": label, style: { "--outcome": rgb(colour) } };
  return html("section", attributes, title, content);
}

export function verdictCard(result) {
  const { grade, scan, dr_probability, outcome } = result;
  const graded = outcome !== "ungradable";
  // The probability did not decide another abnormality, so it must not read as if it had.
  const scale = outcome === "other_abnormality" ? "against healthy" : `referral from ${percent(result.threshold)}`;
  return banner(
    result,
    "Outcome",
    verdictOf(result).headline,
    html("p", {}, reasons(result), verdictOf(result).meaning),
    facts([
      ["Eye", words.EYES[scan.laterality] ?? "Not stated"],
      ["Central thickness", graded && centralThickness(result)],
      ["Fovea", graded && words.FOVEA[scan.through_fovea]],
      ["Likeliest grade", grade && gradeText(grade)],
      ["DR probability", graded && `${percent(dr_probability)} (${scale})`],
    ]),
  );
}

export function reasons(judged) {
  const named = [...new Set(scansOf(judged).flatMap((scan) => scan.reasons))].map((reason) => words.REASONS[reason]);
  return named.length > 0 && html("b", {}, `Referred for ${named.join("; ")}. `);
}

function gradeText({ label, probabilities }) {
  const name = Object.hasOwn(words.GRADES, label) ? words.GRADES[label] : label;
  return `${name} (${percent(probabilities[label])})`;
}

export function findingsCard({ findings, scan }, showFrame) {
  const items = findings.map(({ code, centre_involving, frames, area_mm2, area_px }) => {
    const [name, colour] = [words.FINDINGS[code], colours.LESIONS[code]];
    const area = area_mm2 ? `${Number(area_mm2.toPrecision(2))} mm²` : area_px && `${area_px} pixels`;
    const details = [words.PLACES[centre_involving], area].filter(Boolean).join(", ");
    const onclick = () => showFrame(frames[frames.length >> 1]);
    const seen = `${frames.length} of ${scan.frames} frames`;
    return html(
      "li",
      {},
      colour && html("i", { style: { background: rgb(colour) } }),
      html("b", {}, name),
      html("span", { class: "muted" }, details),
      scan.frames > 1 && html("button", { type: "button", class: "quiet", onclick }, seen),
    );
  });
  const list = items.length ? html("ul", { class: "findings" }, items) : html("p", { class: "muted" }, words.NO_FINDINGS);
  return card({ title: "Findings" }, list);
}

export function adviceCard({ quality, scan }) {
  // The page asks for a thickness map unbidden, so its absence from one B-scan is no news.
  const notes = quality.notes.filter(({ code }) => scan.frames > 1 || code !== "no_thickness_map");
  return notesCard([
    ["What to do", quality.problems],
    ["Notes on this scan", notes],
  ]);
}

/** `titled` is a list of [title, quality issues]. */
export function notesCard(titled) {
  const lists = titled.filter(([, issues]) => issues.length);
  const content = lists.map(([title, issues]) => [
    html("h3", {}, title),
    html("ul", {}, issues.map(({ advice }) => html("li", {}, plain(advice)))),
  ]);
  return lists.length > 0 && html("section", { class: "card advice", "aria-label": "Advice" }, content);
}
