// The scans and visits on the page, analysed one at a time.
//
// An entry has a `name`, and is waiting while it has a `job`. Its `result` and the `options` that
// gave it change together, and only on success; `asked` holds the options last asked for. A scan
// has `load()`, and a visit has `visit`: for each scan, its form `field`, `load` and `options`.

import { KeyWithheld, post } from "./api.js";
import { folderOf, isImage, once, scansOf, unzip, zip } from "./files.js";

const INCLUDE = "boundaries,image,lesions,frames,thickness_map";
const DEEPEST_ZIP = 3; // A ZIP can hold itself.
export const entries = new Set();
export const changes = new EventTarget();
let working = false;

export function add(source) {
  const entry = { subject: "", options: {}, asked: {}, ...source };
  entries.add(entry);
  analyse(entry);
  return entry;
}

export function analyse(entry, asked = entry.asked) {
  entry.job?.abort();
  update(entry, { asked, job: new AbortController(), error: null, delayed: false });
  if (!working) work();
}

export function cancel(entry, error = "It was cancelled.") {
  entry.job?.abort();
  update(entry, { job: null, error });
}

/** `heir` is shown in its place, if it was open. */
export function remove(entry, heir = null) {
  entries.delete(entry);
  entry.heir = heir;
  cancel(entry);
}

export const waiting = () => [...entries].filter(({ job }) => job);

/** Sends an entry's scans, with these further fields. */
export async function send(entry, fields, { options = entry.options, ...control } = {}) {
  const scans = entry.visit ?? [{ field: "file", load: entry.load }];
  const files = await Promise.all(scans.map(async ({ field, load }) => [field, await load()]));
  const stated = entry.visit ? statedOf(entry.visit) : Object.entries(options);
  return post(entry.visit ? "visit" : "diagnose", [...files, ...stated, ...Object.entries(fields)], control);
}

/** What was stated of each scan, as `file.2.laterality`. */
const statedOf = (visit) =>
  [...Map.groupBy(visit, ({ field }) => field)].flatMap(([field, scans]) =>
    scans.flatMap(({ options = {} }, index) =>
      Object.entries({ ...options, frame: "" }).map(([name, value]) => [`${field}.${index + 1}.${name}`, value]),
    ),
  );

export const open = (entry) => changes.dispatchEvent(new CustomEvent("open", { detail: entry }));

function update(entry, values) {
  changes.dispatchEvent(new CustomEvent("change", { detail: Object.assign(entry, values) }));
}

async function work() {
  working = true;
  // A series goes last, since more of its files may still be waiting.
  for (let entry; (entry = waiting().find(({ parts }) => !parts) ?? waiting()[0]); ) {
    const { job: { signal }, asked: options } = entry;
    try {
      const onwait = () => entry.delayed || update(entry, { delayed: true });
      const result = await (await send(entry, { include: INCLUDE }, { options, signal, onwait })).json();
      if ((leftOutImages(result) && (await unpack(entry, imagesApart))) || signal.aborted) continue;
      update(entry, { result, options, job: null });
      joinSeries(entry);
    } catch (error) {
      if (signal.aborted) continue;
      if (error.refused && !entry.result && entry.parts && split(entry)) continue;
      if (error.refused && error.code !== "too_large" && (await unpack(entry, scansOf))) continue;
      for (const each of error instanceof KeyWithheld ? waiting() : [entry]) cancel(each, error.message);
    }
  }
  working = false;
}

/** Single frames of one eye's series, added together, are one volume. It keeps what was stated of them. */
function joinSeries(entry) {
  if (!entry.batch || entry.parts || entry.alone) return;
  const { series_uid, laterality, frames } = entry.result.scan;
  entry.series = series_uid && laterality && frames === 1 && `${entry.batch} ${series_uid} ${laterality}`;
  const fits = (each) => each !== entry && each.series === entry.series && agreed(each, entry);
  const other = entry.series && [...entries].find(fits);
  if (!other) return;
  const parts = [...(other.parts ?? [other]), entry];
  const name = `${folderOf(parts[0].name) || parts[0].name} (${parts.length} files)`;
  const { subject = "", ...asked } = agreed(other, entry);
  const volume = add({ name, parts, subject, asked, series: entry.series, load: once(() => zip(parts)) });
  for (const each of [other, entry]) remove(each, volume);
}

/** All that was stated of two entries, or null if they disagree. */
function agreed(...pair) {
  const stated = pair.flatMap(({ asked, subject }) => Object.entries({ ...asked, frame: "", subject: subject.trim() }));
  const given = stated.filter(([, value]) => value);
  const merged = Object.fromEntries(given);
  return given.every(([name, value]) => merged[name] === value) ? merged : null;
}

/** The service did not take them as one volume, so each file keeps its own result. */
function split(volume) {
  for (const part of volume.parts) {
    entries.add(part);
    update(part, { error: null, series: null, alone: true });
  }
  remove(volume, volume.parts[0]);
  return true;
}

/** Replaces a ZIP with the scans that `sort` finds in it. The service has checked its size. */
async function unpack(entry, sort) {
  const { name, batch, depth = 0 } = entry;
  if (entry.result || entry.visit || entry.parts || depth >= DEEPEST_ZIP) return false;
  const files = await entry.load().then(unzip).catch(() => []);
  const scans = await sort(files.map(([path, file]) => [`${name}/${path}`, file]), name);
  if (!scans.length || !entry.job) return false;
  remove(entry, scans.map((scan) => add({ batch, depth: depth + 1, ...scan }))[0]);
  return true;
}

/** The service takes the one series of a ZIP, and passes over any image beside it. */
const leftOutImages = ({ quality }) => quality?.notes.some(({ code }) => code === "images_left_out");

/** Each image that is no part of the series as a scan, and the rest as one; none if there is no such image. */
async function imagesApart(files, name) {
  const images = [];
  for (const scan of await scansOf(files)) if (scan.file && (await isImage(scan.file))) images.push(scan);
  const rest = files.filter(([, file]) => !images.some((image) => image.file === file));
  const load = once(() => zip(rest.map(([name, file]) => ({ name, load: () => file }))));
  return images.length ? [{ name, load, depth: Infinity }, ...images] : [];
}
