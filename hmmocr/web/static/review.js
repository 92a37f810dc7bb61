// The state of the review, and its requests. They go one at a time, so each edit builds on the one before.

import { byId, html, percent } from "./drawing.js";
import { drawLine } from "./line-view.js";
import { drawPage } from "./page-view.js";
import { ask, say } from "./requests.js";

const TYPING_PAUSE_MS = 350;
const input = byId("text");
let state, page, typing;
let [selected, tool, isPageView, isTyped] = [[], "select", false, false];
let turn = Promise.resolve();

const currentLine = () => page?.lines.find((line) => line.id === selected[0]);

// After a failure, what was already waiting is dropped: it was meant for a state that never came.
function inTurn(task) {
  const own = (turn = turn.then(async (hasFailed) => {
    if (hasFailed) return true;
    try {
      await task();
      return false;
    } catch (error) {
      if (error.status === 409) [state, page] = await Promise.all([ask("state"), ask(`pages/${page.number}`)]).catch(() => [state, page]);
      say(`Not saved. ${error.message}${error.status === 409 ? " You now see its version above your own." : ""}`, true);
      if (page) draw();
      return true;
    }
  }));
  own.then(() => own === turn && (turn = Promise.resolve()));
}

async function save(path, body) {
  say("Saving…");
  const answer = await ask(path, body);
  ({ state, page } = answer);
  selected = [answer.line];
  say("Saved");
}

const edit = (action, fields) => save("edits", { action, page: page.number, revision: page.revision, ...fields });

async function saveText(action) {
  clearTimeout(typing);
  const text = input.value;
  if (!currentLine() || (action === "write" && !isTyped)) return;
  await edit(action, { lines: [selected[0]], text });
  isTyped = input.value !== text;
}

async function open(number, id) {
  [page, isTyped] = [await ask(`pages/${number}`), false];
  selected = [id ?? page.lines[0]?.id];
  draw();
  loadAlternatives();
}

async function loadAlternatives() {
  const [list, number, line] = [byId("alternatives"), page.number, currentLine()];
  list.replaceChildren();
  const found = line ? await ask(`pages/${number}/alternatives?line=${encodeURIComponent(line.id)}`).catch(() => []) : [];
  if (number !== page.number || line?.id !== selected[0]) return;
  list.replaceChildren(...found.map(({ text, confidence }) => row(confidence, text, () => {
    input.value = text;
    input.focus();
    input.dispatchEvent(new Event("input"));
  })));
}

function row(confidence, text, onclick, isCurrent = false) {
  const button = html("button", { onclick, ariaCurrent: isCurrent }, html("small", {}, percent(confidence)), html("bdi", {}, text || "(no text)"));
  return html("li", {}, button);
}

// Whatever else the reviewer does, what was typed is saved first.
const act = (task) => inTurn(async () => {
  await saveText("write");
  await task();
});

const change = (action, lines, points = [], more = {}) => act(async () => {
  await edit(action, { lines, points, ...more });
  draw();
  loadAlternatives();
});

function pickWord(number) {
  const words = input.value.split(" ");
  const start = words.slice(0, number).join(" ").length + Math.min(number, 1);
  input.focus();
  input.setSelectionRange(start, start + (words[number] ?? "").length);
}

const select = (id, isAdded) => act(() => {
  selected = isAdded && currentLine() && selected[0] !== id ? [selected[0], id] : [id];
  draw();
  loadAlternatives();
});

const isCurrent = (waiting) => waiting.page === page.number && waiting.line === selected[0];

function draw() {
  const line = currentLine();
  byId("name").textContent = state.name;
  byId("left").textContent = `${state.left} of ${state.lines} lines left`;
  Object.assign(byId("progress"), { max: state.lines || 1, value: state.lines - state.left });
  byId("undo").disabled = !state.last_edit;
  byId("queue").replaceChildren(...state.queue.map((own) => row(own.confidence, own.text, () => act(() => open(own.page, own.line)), isCurrent(own))));
  byId("show-line").ariaPressed = !isPageView;
  byId("show-page").ariaPressed = isPageView;
  byId("page-view").hidden = !isPageView;
  byId("line-view").hidden = !line;
  byId("done").hidden = state.left > 0 || isPageView;
  if (isPageView) drawTools();
  if (!line) return;
  byId("place").textContent = page.has_layout ? `${page.name}, line ${page.lines.indexOf(line) + 1}` : page.name;
  byId("verdict").textContent = line.accepted ? "Accepted" : line.confidence === null ? "" : `${percent(line.confidence)} sure`;
  byId("verdict").className = line.accepted ? "accepted" : "";
  drawLine(page, line, { pickWord, moveEdge: (word, side, to) => change("edge", [line.id], [to], { word, side }) });
  input.dir = line.direction;
  // A space that was just typed is no difference, and must not be taken away.
  if (!isTyped && input.value.trim().replace(/\s+/g, " ").normalize() !== line.text) input.value = line.text;
  input.focus({ preventScroll: true });
}

function drawTools() {
  for (const button of document.querySelectorAll("button[data-tool]")) {
    button.ariaPressed = button.dataset.tool === tool;
    button.disabled = !page.has_layout;
  }
  byId("join").disabled = selected.length !== 2;
  byId("delete").disabled = !page.has_layout || !currentLine();
  byId("previous").disabled = page.number === 0;
  byId("next").disabled = page.number === state.pages - 1;
  byId("page-number").textContent = `${page.number + 1} of ${state.pages}`;
  drawPage(page, selected, tool, { select, change });
}

async function openWaiting(place) {
  const waiting = state.queue[Math.min(Math.max(place, 0), state.queue.length - 1)];
  await (waiting ? open(waiting.page, waiting.line) : page ? draw() : open(0));
}

const undo = () => act(async () => {
  if (!state.last_edit) return;
  await save("undo", { edit: state.last_edit });
  say("Undone");
  draw();
  loadAlternatives();
});

// A line's place in the queue moves as its text is edited, so the place where it was opened is kept.
let place = 0;
const step = (by) => act(() => openWaiting((place = Math.max(0, Math.min(state.queue.length - 1, place + by)))));
byId("queue").addEventListener("click", (event) => (place = [...byId("queue").children].indexOf(event.target.closest("li"))), true);

input.oninput = () => {
  isTyped = true;
  say("");
  clearTimeout(typing);
  typing = setTimeout(() => act(draw), TYPING_PAUSE_MS);
};
byId("form").onsubmit = (event) => {
  event.preventDefault();
  const [number, id] = [page.number, selected[0]];
  inTurn(async () => {
    if (number !== page.number || id !== selected[0]) return; // a second Enter must not accept a line unseen
    await saveText("accept");
    const next = page.lines.slice(page.lines.indexOf(currentLine()) + 1).find((line) => !line.accepted);
    await (isPageView ? open(page.number, (next ?? currentLine()).id) : openWaiting(place));
  });
};
addEventListener("keydown", (event) => {
  const isUndo = (event.ctrlKey || event.metaKey) && event.key === "z";
  if (event.isComposing || !(isUndo || (event.target === input && ["ArrowUp", "ArrowDown"].includes(event.key)))) return;
  event.preventDefault();
  isUndo ? undo() : step(event.key === "ArrowUp" ? -1 : 1);
});
addEventListener("beforeunload", (event) => isTyped && event.preventDefault());
byId("undo").onclick = undo;
byId("join").onclick = () => change("join", selected);
byId("delete").onclick = () => change("delete", selected);
byId("previous").onclick = () => act(() => open(page.number - 1));
byId("next").onclick = () => act(() => open(page.number + 1));
byId("zoom").oninput = (event) => (byId("page").style.width = `${event.target.value}%`);
for (const [id, wanted] of [["show-line", false], ["show-page", true]]) {
  byId(id).onclick = () => {
    isPageView = wanted;
    draw();
    document.querySelector("#page .selected")?.scrollIntoView({ block: "center" });
  };
}
for (const button of document.querySelectorAll("button[data-tool]")) {
  button.onclick = () => {
    tool = button.dataset.tool;
    draw();
  };
}

inTurn(async () => {
  state = await ask("state");
  await openWaiting(0);
});
