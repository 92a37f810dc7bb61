// Talking to the server, and saying how it went.

import { byId } from "./drawing.js";

export async function ask(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw Object.assign(new Error(`${answer.detail ?? response.statusText}`), { status: response.status });
  return answer;
}

export function say(message, failed = false) {
  byId("status").textContent = message;
  byId("status").className = failed ? "failed" : "";
}
