// The worklist, most urgent first, and the page's own controls.

import { sample } from "./api.js";
import { detail } from "./detail.js";
import { byId, html, icon } from "./dom.js";
import { dropped, once, scansOf } from "./files.js";
import { add, analyse, cancel, changes, entries, remove, waiting } from "./queue.js";
import { action, colours, rgb, words } from "./vocabulary.js";

const GROUPS = {
  high: "High priority",
  normal: "Refer",
  ungradable: "Ungradable",
  failed: "Not analysed",
  waiting: "Waiting",
  no_dr: "No referral",
};
const LONGEST_NAME = 64;
let selected = null;
let filter = null;
let batches = 0;
let drawing = false;

const groupOf = ({ result, job }) =>
  result ? (result.refer ? (result.priority ?? "normal") : result.outcome) : job ? "waiting" : "failed";
const failed = () => [...entries].filter(({ error }) => error);

function summary({ result, job, error, delayed }) {
  if (job) return delayed ? "Waiting for the service" : "Analysing";
  if (!result) return GROUPS.failed;
  const parts = [words.VERDICTS[result.outcome].label, result.refer !== false && action(result)];
  return [...parts, error && "Not updated"].filter(Boolean).join(". ");
}

function row(entry) {
  const { name, result, job } = entry;
  // Exports differ at the ends of their names, so a long one loses its middle.
  const half = LONGEST_NAME / 2;
  const shown = name.length > LONGEST_NAME ? `${name.slice(0, half)}…${name.slice(-half)}` : name;
  entry.row ??= html(
    "li",
    {},
    html("button", { type: "button", class: "open", title: name, onclick: () => select(entry) }),
    html("button", { type: "button", class: "quiet", "aria-label": "Remove", onclick: () => remove(entry) }, "×"),
  );
  entry.row.style.setProperty("--outcome", result ? rgb(colours.OUTCOMES[result.outcome]) : "");
  entry.row.firstChild.replaceChildren(
    icon(job ? "waiting" : (result?.outcome ?? "failed")),
    html("span", {}, html("b", {}, shown), html("small", {}, summary(entry))),
  );
}

function drawList() {
  drawing = false;
  const groups = Map.groupBy(entries, groupOf);
  if (!groups.has(filter)) filter = null;
  for (const chip of byId("filters").children) {
    const group = chip.value || null;
    const count = group ? (groups.get(group)?.length ?? 0) : entries.size;
    chip.textContent = `${GROUPS[group] ?? "All"} ${count}`;
    chip.hidden = !count;
    chip.setAttribute("aria-pressed", group === filter);
  }
  const shown = (filter ? [filter] : Object.keys(GROUPS)).flatMap((group) => groups.get(group) ?? []);
  for (const entry of shown) entry.row.firstChild.setAttribute("aria-current", entry === selected);
  const list = byId("scans");
  if (shown.length !== list.children.length || shown.some((entry, i) => entry.row !== list.children[i])) {
    const focused = document.activeElement;
    list.replaceChildren(...shown.map((entry) => entry.row));
    if (focused !== document.activeElement) (focused.isConnected ? focused : byId("choose")).focus();
  }
  byId("worklist").hidden = !entries.size;
  byId("cancel").hidden = !waiting().length;
  byId("retry").hidden = !failed().length;
}

function select(entry) {
  const isAnother = entry !== selected;
  selected = entry;
  byId("welcome").hidden = Boolean(entry);
  const pane = byId("detail");
  const hadFocus = pane.contains(document.activeElement);
  pane.replaceChildren(...(entry ? detail(entry) : []));
  if (isAnother && pane.getBoundingClientRect().top < 0) pane.scrollIntoView(); // Its verdict leads.
  if (hadFocus) pane.querySelector("h2")?.focus();
  drawList();
}

changes.addEventListener("change", ({ detail: entry }) => {
  row(entry);
  if (entry === selected) select(entries.has(entry) ? entry : (entry.heir ?? [...entries][0] ?? null));
  if (entries.has(entry) && !entry.job) byId("announcer").textContent = `${entry.name}: ${summary(entry)}`;
  if (!drawing) queueMicrotask(drawList); // Once for a whole folder.
  drawing = true;
});

changes.addEventListener("open", ({ detail: entry }) => select(entry));

async function addFiles(files) {
  const batch = ++batches;
  const added = (await scansOf(files)).map((scan) => add({ ...scan, batch }));
  filter = null;
  if (added.length) select(added[0]);
}

byId("status").textContent = words.STATUS;
for (const value of ["", ...Object.keys(GROUPS)]) {
  const onclick = () => {
    filter = value || null;
    drawList();
  };
  byId("filters").append(html("button", { type: "button", value, onclick }));
}
for (const [button, input] of [["choose", "files"], ["choose-folder", "folder"]]) {
  byId(button).onclick = () => byId(input).click();
  byId(input).onchange = ({ target }) => {
    addFiles([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
    target.value = ""; // So that choosing the same file again counts as a change.
  };
}
byId("cancel").onclick = () => waiting().forEach((entry) => cancel(entry));
byId("retry").onclick = () => failed().forEach((entry) => analyse(entry));
byId("clear").onclick = () => {
  select(null);
  [...entries].forEach((entry) => remove(entry));
  byId("choose").focus();
};
for (const button of document.querySelectorAll("[data-sample]")) {
  const name = `${button.textContent} (simulated)`;
  const { sample: today, prior } = button.dataset;
  const scan = (field) => (name) => ({ field, load: once(() => sample(name)) });
  const scans = today.split(" ").map(scan("file"));
  const source = prior ? { visit: [...scans, scan("prior")(prior)] } : scans[0];
  button.onclick = () => select(add({ name, ...source, simulated: true }));
}
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") dropped(event.dataTransfer).then(addFiles);
  });
}
addEventListener("beforeunload", (event) => entries.size && event.preventDefault());
