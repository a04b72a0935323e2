// Everything on the page is built with these. Strings become text nodes, never markup.

const SVG = "http://www.w3.org/2000/svg";

export const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);
export const svg = (tag, ...rest) => fill(document.createElementNS(SVG, tag), ...rest);
export const byId = (id) => document.getElementById(id);

function fill(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    } else if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export function card({ title, kind = "", controls }, ...content) {
  const tools = html("div", { class: "controls" }, controls);
  const heading = html("div", { class: "title-row" }, html("h3", {}, title), tools);
  return html("section", { class: `card ${kind}`, "aria-label": title }, heading, content);
}

export const split = (...cards) => html("div", { class: "split" }, cards);
export const stack = (...cards) => html("div", { class: "stack" }, cards);

/** Opens a dialog, and gives the value of the button that closed it. */
export async function closed(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  return dialog.returnValue;
}

/** A checkbox for `settings[name]`. */
export function toggle(label, settings, name, draw) {
  const onchange = ({ target }) => {
    settings[name] = target.checked;
    draw();
  };
  return html("label", {}, html("input", { type: "checkbox", checked: settings[name], onchange }), label);
}

/** A labelled menu. `choices` maps each value to its label. */
export function menu(label, choices, attributes, selected) {
  const options = Object.entries(choices).map(([value, words]) =>
    html("option", { value, selected: value === selected }, words),
  );
  return html("label", {}, label, html("select", { "aria-label": label, ...attributes }, options));
}

/** A list of [label, value] pairs, without those that have no value. */
export function facts(pairs) {
  const rows = pairs
    .filter(([, value]) => value)
    .map(([label, value]) => html("div", {}, html("dt", {}, label), html("dd", {}, value)));
  return html("dl", { class: "facts" }, rows);
}

// Each state has its own shape, so that none is told by colour alone.
const ICONS = {
  no_dr: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M8 12.5l3 3 5-6.5",
  dr: "M12 3.5 2.5 20h19zM12 10v4.5M12 17.2v.1",
  other_abnormality: "M12 2l10 10-10 10L2 12zM12 8v5M12 16v.1",
  ungradable: "M19.5 12a7.5 7.5 0 1 1-2.5-5.6M18 2.5v4.5h-4.5",
  failed: "M5 5h14v14H5zM9.5 9.5l5 5M14.5 9.5l-5 5",
  waiting: "M12 4a8 8 0 1 1-8 8",
};

export function icon(state) {
  const attributes = { class: `icon ${state}`, viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICONS[state] }));
}
