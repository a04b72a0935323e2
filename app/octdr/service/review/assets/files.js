// Turns what was dropped or chosen into scans: a `name`, and `load()`, which gives the bytes.

const isHidden = (path) => path.split("/").some((part) => part[0] === "." || part === "__MACOSX");
const fileName = (path) => path.split(/[/\\]/).at(-1).toLowerCase();
export const folderOf = (path) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));

/** Every file in a drop, as [path, file], with folders walked to any depth. */
export async function dropped({ items }) {
  const found = [...items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  return (await Promise.all(found.filter(Boolean).map(walk))).flat();
}

async function walk(entry) {
  if (entry instanceof File) return [[entry.name, entry]];
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, children] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    children.push(...some);
  }
  children.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  return (await Promise.all(children.map(walk))).flat();
}

/** A scan for each file, except that each series of a Heidelberg XML export is one scan. */
export async function scansOf(files) {
  const shown = files.filter(([path]) => !isHidden(path));
  const parts = shown.map(([name, file]) => ({ name, file, load: once(() => copy(file)) }));
  const [exports, loose] = [[], new Set(parts)];
  for (const xml of parts.filter(({ name }) => /\.xml$/i.test(name))) {
    const folder = folderOf(xml.name);
    const beside = parts.filter(({ name }) => folderOf(name) === folder);
    const all = await heyexSeries(xml.file).catch(() => []);
    const series = all.filter(({ isOct }) => isOct);
    if (!series.length) continue;
    const imagesOf = ({ listed }) => beside.filter(({ name }) => listed.has(fileName(name)));
    for (const part of [xml, ...all.flatMap(imagesOf)]) loose.delete(part);
    series.forEach((each, index) => {
      const name = series.length > 1 ? `${xml.name} (series ${index + 1})` : folder || xml.name;
      const members = [{ name: xml.name, load: () => each.xml }, ...imagesOf(each)];
      exports.push({ name, load: once(() => zip(members)), depth: Infinity });
    });
  }
  return [...exports, ...loose];
}

/** For each series: the names of its images, and the XML without the other series. */
async function heyexSeries(file) {
  if (!(await file.slice(0, 1024).text()).includes("<HEDX")) return [];
  const bytes = await file.arrayBuffer();
  const text = new TextDecoder("latin1").decode(bytes); // One character a byte, so any encoding is kept.
  const blocks = [...text.matchAll(/<Series>.*?<\/Series>/gs)];
  return blocks.map(([block], index) => {
    const others = blocks.toSpliced(index, 1);
    const starts = [0, ...others.map((other) => other.index + other[0].length)];
    return {
      isOct: block.includes("<Type>OCT</Type>"),
      listed: new Set([...block.matchAll(/<ExamURL>([^<]*)/g)].map(([, url]) => fileName(url.trim()))),
      xml: new Blob(starts.map((start, at) => bytes.slice(start, others[at]?.index))),
    };
  });
}

/** PNG, JPEG, BMP or TIFF. A DICOM file's preamble may start like a TIFF. */
export async function isImage(blob) {
  const lead = String.fromCharCode(...new Uint8Array(await blob.slice(0, 132).arrayBuffer()));
  return /^(\x89P|\xff\xd8|BM|II|MM)/.test(lead) && !lead.endsWith("DICM");
}

/** Keeps the first success, so that a report is always of the very bytes that were analysed. */
export function once(load) {
  let kept;
  return async () => (kept ??= await load());
}

/** A File only points to the disk, where another scan may take its place. */
async function copy(file) {
  if (!file.size) throw new Error("The file is empty. Export it again.");
  try {
    return new Blob([await file.arrayBuffer()]);
  } catch {
    throw new Error("The file cannot be read, or has changed since it was added. Add it again.");
  }
}

/** An uncompressed ZIP of these scans (APPNOTE.TXT, section 4.3). */
export async function zip(parts) {
  const [files, directory] = [[], []];
  let offset = 0;
  for (const part of parts) {
    const [blob, name] = [await part.load(), new TextEncoder().encode(part.name)];
    const sum = crc32(new Uint8Array(await blob.arrayBuffer()));
    const shared = [halves(20, 0x800, 0, 0, 33), wholes(sum, blob.size, blob.size), halves(name.length, 0)];
    files.push(wholes(0x04034b50), ...shared, name, blob);
    directory.push(wholes(0x02014b50), halves(20), ...shared, halves(0, 0, 0), wholes(0, offset), name);
    offset += 30 + name.length + blob.size;
  }
  const index = new Blob(directory);
  const end = [wholes(0x06054b50), halves(0, 0, parts.length, parts.length), wholes(index.size, offset), halves(0)];
  return new Blob([...files, index, ...end]);
}

/** A ZIP's files, as [path, file]. Throws if it is no ZIP, or is damaged. */
export async function unzip(blob) {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  const view = new DataView(bytes.buffer);
  const [half, whole] = [(at) => view.getUint16(at, true), (at) => view.getUint32(at, true)];
  if (whole(0) !== 0x04034b50) throw new Error("No ZIP");
  const end = bytes.findLastIndex((byte, at) => byte === 0x50 && at + 22 <= bytes.length && whole(at) === 0x06054b50);
  const files = [];
  for (let at = whole(end + 16); whole(at) === 0x02014b50; at += 46 + half(at + 28) + half(at + 30) + half(at + 32)) {
    const path = new TextDecoder().decode(bytes.subarray(at + 46, at + 46 + half(at + 28))).replaceAll("\\", "/");
    const local = whole(at + 42);
    const start = local + 30 + half(local + 26) + half(local + 28);
    const packed = blob.slice(start, start + whole(at + 20)).stream();
    const stream = half(at + 10) ? packed.pipeThrough(new DecompressionStream("deflate-raw")) : packed;
    const file = await new Response(stream).blob();
    if (crc32(new Uint8Array(await file.arrayBuffer())) !== view.getInt32(at + 16, true)) throw new Error("Damaged");
    if (!path.endsWith("/")) files.push([path, file]);
  }
  return files;
}

const halves = (...numbers) => Uint16Array.from(numbers);
const wholes = (...numbers) => Uint32Array.from(numbers);

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = (byte >>> 1) ^ (byte & 1 ? 0xedb88320 : 0);
  return byte;
});
const crc32 = (bytes) => ~bytes.reduce((sum, byte) => (sum >>> 8) ^ CRC_TABLE[(sum ^ byte) & 255], -1);
