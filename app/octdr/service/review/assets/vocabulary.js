// The same words and colours as the printed reports.

export const words = await (await fetch("review/vocabulary.json")).json();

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

export const tint = (probability, opacity) => rgb(blend(words.tintStops, probability), opacity);

export const gradient = (stops) => `linear-gradient(90deg, ${stops.map((stop) => rgb(stop))})`;

export const SOURCES = { fused: "Fused", ...words.markers };

/** A layer's DR probability by one of `SOURCES`. */
export const probabilityOf = (layer, source) =>
  source === "fused" ? layer.dr_probability : layer.marker_probabilities[source];
