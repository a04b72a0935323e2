// The scans and visits on the page, analysed one at a time.
//
// An entry has a `name`, and is waiting while it has a `job`. Its `result` and the `options` that
// gave it change together, and only on success; `asked` holds the options last asked for. A scan
// has `load()`, and a visit has `visit`: for each scan, its form `field`, `load` and `options`.

import { KeyWithheld, post } from "./api.js";
import { folderOf, once, scansOf, unzip, zip } from "./files.js";

const INCLUDE = "boundaries,image,lesions,frames,thickness_map";
export const entries = new Set();
export const changes = new EventTarget();
let working = false;

export function add(source) {
  const entry = { subject: "", options: {}, ...source };
  entries.add(entry);
  analyse(entry, {});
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
      if (signal.aborted) continue;
      update(entry, { result, options, job: null });
      joinSeries(entry);
    } catch (error) {
      if (signal.aborted) continue;
      if (error.refused && !entry.result && (entry.parts ? split(entry) : await unpack(entry, error.code))) continue;
      for (const each of error instanceof KeyWithheld ? waiting() : [entry]) cancel(each, error.message);
    }
  }
  working = false;
}

/** Single frames of one eye's series, added together, are one volume. */
function joinSeries(entry) {
  const { series_uid, laterality, frames } = entry.result.scan ?? {};
  if (!entry.batch || entry.series || !series_uid || !laterality || frames > 1) return;
  entry.series = `${entry.batch} ${series_uid} ${laterality}`;
  const other = [...entries].find((each) => each !== entry && each.series === entry.series);
  if (!other) return;
  const parts = [...(other.parts ?? [other]), entry];
  const name = `${folderOf(parts[0].name) || parts[0].name} (${parts.length} files)`;
  const volume = add({ name, parts, series: entry.series, load: once(() => zip(parts)) });
  for (const each of [other, entry]) remove(each, volume);
}

/** The service did not take them as one volume, so each file keeps its own result. */
function split(volume) {
  for (const part of volume.parts) {
    entries.add(part);
    update(part, { error: null });
  }
  remove(volume, volume.parts[0]);
  return true;
}

/** A ZIP that is not one scan is opened as a folder would be. The service has checked its size. */
async function unpack(entry, code) {
  if (entry.visit || entry.unpacked || !["several_scans", "unreadable_file"].includes(code)) return false;
  const files = await unzip(await entry.load()).catch(() => []);
  const scans = await scansOf(files.map(([path, file]) => [`${entry.name}/${path}`, file]));
  if (!scans.length || !entry.job) return false;
  remove(entry, scans.map((scan) => add({ ...scan, batch: entry.batch, unpacked: true }))[0]);
  return true;
}
