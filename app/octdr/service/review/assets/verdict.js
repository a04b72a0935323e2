// The outcome in plain words, and what the reader should know about the scan.

import { facts, html, icon } from "./dom.js";
import { percent, rgb, words } from "./vocabulary.js";

export function verdictCard(result) {
  const { headline, action, meaning, colour } = words.verdicts[result.outcome];
  const { grade, scan } = result;
  const graded = result.dr_probability !== null;
  // The probability did not decide this outcome, so it must not be shown as if it had.
  const isOther = result.outcome === "other_abnormality";
  const text = html(
    "div",
    {},
    html("div", { class: "headline" }, html("h3", {}, headline), html("strong", {}, action)),
    html("p", {}, meaning),
    facts([
      ["Eye", words.eyes[scan.laterality] ?? "Not stated"],
      ["Frame", scan.frames > 1 && `${scan.frame + 1} of ${scan.frames}`],
      ["Fovea", graded && words.fovea[scan.through_fovea]],
      ["Likeliest grade", grade && gradeText(grade)],
      ["DR probability, against healthy", isOther && percent(result.dr_probability)],
    ]),
  );
  const attributes = { class: "card verdict", "aria-label": "Outcome" };
  const style = { "--outcome": rgb(colour) };
  const content = [icon(result.outcome), text, graded && !isOther && meter(result)];
  return html("section", { ...attributes, style }, content);
}

function gradeText({ label, probabilities }) {
  const name = Object.hasOwn(words.grades, label) ? words.grades[label] : label;
  return `${name} (${percent(probabilities[label])})`;
}

function meter({ dr_probability, threshold }) {
  const style = { "--value": `${100 * dr_probability}%`, "--threshold": `${100 * threshold}%` };
  return html(
    "div",
    { class: "meter" },
    html("span", {}, "DR probability"),
    html("b", {}, percent(dr_probability)),
    html("div", { class: "track", style }),
    html("span", {}, `Referral threshold ${percent(threshold)}`),
  );
}

export function adviceCard({ quality, scan }) {
  // The page asks for a thickness map unbidden, so its absence from one B-scan is no news.
  const notes = quality.notes.filter(({ code }) => scan.frames > 1 || code !== "no_thickness_map");
  const lists = [
    ["What to do", quality.problems],
    ["Notes on this scan", notes],
  ].filter(([, findings]) => findings.length);
  const content = lists.map(([title, findings]) => [
    html("h3", {}, title),
    html("ul", {}, findings.map(({ advice }) => html("li", {}, advice))),
  ]);
  return lists.length > 0 && html("section", { class: "card advice", "aria-label": "Advice" }, content);
}
