// Talks to the service. The API key lives in this module alone, until the page is closed.

import { byId } from "./dom.js";

let key = "";

/** Sends a scan to /diagnose, leaving out empty parameters. Throws an error fit to show. */
export async function diagnose(file, parameters, subject = "") {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ""));
  const body = new FormData();
  body.append("file", file, "scan"); // Its real name may be the patient's.
  if (subject) body.append("subject", subject);
  for (;;) {
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const response = await reach(`diagnose?${query}`, { method: "POST", body, headers });
    if (response.status !== 401) return accepted(response);
    await askForKey();
  }
}

export async function sample(name) {
  return (await accepted(await reach(`review/samples/${name}`))).blob();
}

export class KeyWithheld extends Error {}

async function reach(url, request) {
  try {
    return await fetch(url, request);
  } catch {
    throw new Error("The scan could not be sent. Check that it is a file, and that the service is running.");
  }
}

async function accepted(response) {
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({})); // A proxy's error page is not JSON.
  throw new Error(problem.detail ?? `The service answered with status ${response.status}.`);
}

async function askForKey() {
  const dialog = byId("key-dialog");
  byId("key-hint").textContent = key
    ? "That key was not accepted. Check it and try again."
    : "Whoever runs the service can give you one. It is forgotten when you close this page.";
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  key = dialog.returnValue ? byId("key").value.trim() : "";
  byId("key").value = "";
  if (!key) throw new KeyWithheld("This service needs an API key.");
}
