// The list of scans: adds them, analyses them one at a time, and shows the one selected.

import { KeyWithheld, diagnose, sample } from "./api.js";
import { byId, html, icon } from "./dom.js";
import { detail } from "./detail.js";
import { percent, rgb, words } from "./vocabulary.js";

const INCLUDE = "boundaries,image,thickness_map";
const list = byId("worklist").querySelector("ul");
let scans = [];
let selected = null;
let working = false;

/** `load` gives the file. A scan is waiting until it has a `result` or an `error`. */
function add(name, load, simulated = false) {
  const scan = { name, load, simulated, options: {}, subject: "" };
  scan.button = html("button", { type: "button", onclick: () => select(scan) });
  scans.push(scan);
  list.append(html("li", {}, scan.button));
  analyse(scan, {});
  return scan;
}

function addFiles(files) {
  const added = [...files].map((file) => add(file.name, async () => file));
  if (added.length) select(added[0]);
}

function analyse(scan, options) {
  update(scan, { options, result: null, error: null });
  if (!working) workThroughList();
}

const isWaiting = (scan) => !scan.result && !scan.error;

async function workThroughList() {
  working = true;
  for (let scan; (scan = scans.find(isWaiting)); ) {
    try {
      const response = await diagnose(await scan.load(), { ...scan.options, include: INCLUDE });
      update(scan, { result: await response.json() });
    } catch (error) {
      const failed = error instanceof KeyWithheld ? scans.filter(isWaiting) : [scan];
      for (const each of failed) update(each, { error: error.message });
    }
    byId("announcer").textContent = `${scan.name}: ${scan.error ?? summary(scan)}`;
  }
  working = false;
}

function summary({ result, error }) {
  if (!result) return error ? "Not analysed" : "Analysing";
  const { label } = words.verdicts[result.outcome];
  return result.outcome === "dr" ? `${label}, ${percent(result.dr_probability)}` : label;
}

function update(scan, changes) {
  const { result, error, button } = Object.assign(scan, changes);
  button.style.setProperty("--outcome", result ? rgb(words.verdicts[result.outcome].colour) : "");
  button.replaceChildren(
    icon(result?.outcome ?? (error ? "failed" : "waiting")),
    html("span", {}, html("b", { title: scan.name }, scan.name), html("small", {}, summary(scan))),
  );
  if (scan === selected) select(scan);
}

function select(scan) {
  selected = scan;
  for (const each of scans) each.button.setAttribute("aria-current", each === scan);
  byId("welcome").hidden = Boolean(scan);
  byId("worklist").hidden = !scan;
  const pane = byId("detail");
  const hadFocus = pane.contains(document.activeElement);
  pane.replaceChildren(...(scan ? detail(scan, (options) => analyse(scan, options)) : []));
  if (hadFocus) pane.querySelector("h2").focus();
}

byId("status").textContent = words.status;
byId("choose").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  addFiles(target.files);
  target.value = ""; // So that choosing the same file again counts as a change.
};
byId("clear").onclick = () => {
  scans = [];
  list.replaceChildren();
  byId("choose").focus();
  select(null);
};
for (const button of document.querySelectorAll("[data-sample]")) {
  const name = `${button.textContent} (simulated)`;
  button.onclick = () => select(add(name, () => sample(button.dataset.sample), true));
}
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") addFiles(event.dataTransfer.files);
  });
}
