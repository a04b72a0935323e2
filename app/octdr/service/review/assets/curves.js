// A result's boundaries as SVG paths, in the pixels of the B-scan alone.

/** Where the B-scan lies in the uploaded image. */
export const frameOf = ({ crop, width, height }) => crop ?? { left: 0, top: 0, width, height };

/** The thirteen boundaries, inner to outer: a row or null for each column. */
export function boundariesOf({ boundaries, scan }) {
  const { left, top, width } = frameOf(scan);
  return Object.values(boundaries).map((curve) =>
    curve.slice(left, left + width).map((row) => (row === null ? null : row - top)),
  );
}

/** The unbroken runs of columns in which every curve has a value. */
function runs(...curves) {
  const found = [[]];
  curves[0].forEach((_, x) => {
    if (curves.every((curve) => curve[x] !== null)) found.at(-1).push(x);
    else if (found.at(-1).length) found.push([]);
  });
  return found.filter((run) => run.length);
}

const points = (run, curve) => run.map((x) => `${x},${curve[x].toFixed(2)}`).join(" ");

export const line = (curve) => runs(curve).map((run) => `M${points(run, curve)}`).join("");

export const band = (upper, lower) =>
  runs(upper, lower)
    .map((run) => `M${points(run, upper)} ${points([...run].reverse(), lower)}Z`)
    .join("");

/** The least and the greatest value, or null if there are none. */
export function extent(values) {
  const known = values.filter((value) => value !== null);
  if (!known.length) return null;
  return [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b)));
}
