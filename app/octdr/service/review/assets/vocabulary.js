// The same words and colours as the printed reports.

export const { words, colours } = await (await fetch("review/vocabulary.json")).json();

export const rgb = (colour, opacity = 1) => `rgb(${colour.join(" ")} / ${opacity})`;

export function percent(probability) {
  if (probability < 0.01) return "<1%";
  return probability > 0.99 ? ">99%" : `${Math.round(100 * probability)}%`;
}

/** The colour a `share` of the way along evenly spaced stops. */
export function blend(stops, share) {
  const position = Math.min(Math.max(share, 0), 1) * (stops.length - 1);
  const index = Math.min(Math.floor(position), stops.length - 2);
  const [start, end] = stops.slice(index);
  return start.map((level, i) => Math.round(level + (end[i] - level) * (position - index)));
}

export const tint = (probability, opacity) => rgb(blend(colours.TINT_STOPS, probability), opacity);

export const gradient = (stops) => `linear-gradient(90deg, ${stops.map((stop) => rgb(stop))})`;

/** With the API's parameters in the user's words. */
export const plain = (text) =>
  text
    .replace(/^`file`/, "Today's scan")
    .replace(/^`prior`/, "Earlier scan")
    .replace(/`(\w+)`/g, (quoted, name) => words.PARAMETERS[name] ?? quoted);

/** What to do about a scan, an eye or a visit. */
export function action(judged) {
  if (judged.priority === "high") return words.URGENT_ACTION;
  const problems = scansOf(judged).flatMap(({ quality }) => quality.problems);
  const byExport = judged.refer === null && problems.every(({ code }) => words.EXPORT_PROBLEMS.includes(code));
  return byExport ? words.EXPORT_ACTION : verdictOf(judged).action;
}

export const verdictOf = (judged) => (judged.scan ? words.VERDICTS : words.VISIT_VERDICTS)[judged.outcome];

export const scansOf = (judged) => judged.eyes?.flatMap(scansOf) ?? judged.scans ?? [judged];

export function centralThickness({ central_thickness_um: um, central_thickness_px: px }) {
  const [least, most] = words.NORMAL_CENTRE_UM;
  if (um === null) return px === null ? "Not measured" : `${px.toFixed(0)} pixels (no pixel size)`;
  const place = um > most ? "above" : um < least ? "below" : "within";
  return `${um.toFixed(0)} µm, ${place} normal (${least} to ${most})`;
}
