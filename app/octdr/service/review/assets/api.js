// Talks to the service. The API key lives in this module alone, until the page is closed.

import { byId, closed } from "./dom.js";
import { plain } from "./vocabulary.js";

const PATIENCE_MS = 180_000;
const FILE_MAY_BE_CAUSE = ["worker_lost", "timed_out"];
let key = "";
let asking = null;

export class KeyWithheld extends Error {}

/**
 * Posts `fields`, a list of [name, value], leaving out empty ones. While the service is busy it
 * waits as told, and calls `onwait`. Throws an error fit to show.
 */
export async function post(route, fields, { signal = new AbortController().signal, onwait } = {}) {
  const body = new FormData();
  for (const [name, value] of fields) {
    if (value instanceof Blob) body.append(name, value, "scan"); // Its name may be the patient's.
    else if (value) body.append(name, value);
  }
  for (let crashes = 0; ; ) {
    const sent = key;
    const headers = sent ? { Authorization: `Bearer ${sent}` } : {};
    const response = await reach(route, { method: "POST", body, headers }, signal);
    if (response.ok) return response;
    const { code, detail } = await response.json().catch(() => ({})); // A proxy's page is not JSON.
    const busy = [429, 503].includes(response.status);
    if (response.status === 401) {
      if (key === sent) await (asking ??= askForKey().finally(() => (asking = null)));
    } else if (busy && !(FILE_MAY_BE_CAUSE.includes(code) && crashes++)) {
      onwait?.();
      await sleep(delayMs(response.headers.get("Retry-After")), signal);
    } else {
      const message = plain(detail ?? `The service answered with status ${response.status}.`);
      throw Object.assign(new Error(message), { code, refused: [413, 422].includes(response.status) });
    }
  }
}

export async function sample(name) {
  const response = await reach(`review/samples/${name}`, {}, new AbortController().signal);
  if (!response.ok) throw new Error("The simulated scan could not be made.");
  return response.blob();
}

async function reach(url, request, signal) {
  try {
    return await fetch(url, { ...request, signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) });
  } catch (error) {
    if (error.name === "TimeoutError") throw new Error("The service did not answer in time.");
    throw new Error("The scan could not be sent. Check that the service is running.");
  }
}

/** The header holds seconds or a date. */
const delayMs = (header) => Math.max(1000 * Number(header) || Date.parse(header) - Date.now() || 0, 1000);

const sleep = (ms, signal) =>
  new Promise((resolve) => {
    setTimeout(resolve, ms);
    signal.addEventListener("abort", resolve);
  });

async function askForKey() {
  byId("key-hint").textContent = key
    ? "That key was not accepted. Check it and try again."
    : "Whoever runs the service can give you one. It is forgotten when you close this page.";
  key = (await closed(byId("key-dialog"))) ? byId("key").value.trim() : "";
  byId("key").value = "";
  if (!key) throw new KeyWithheld("This service needs an API key.");
}
