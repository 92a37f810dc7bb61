// One line: its image with word boxes, and its words with their doubts.

import { byId, doubt, drag, html, percent, scanOn, spelled, svg } from "./drawing.js";

export function drawLine(page, line, { moveEdge, pickWord }) {
  const canvas = byId("strip");
  const [width, height] = page.size;
  const outline = line.polygon.length ? line.polygon : [[0, 0], [width, 0], [width, height], [0, height]];
  const [xs, ys] = [0, 1].map((axis) => outline.map((point) => point[axis]));
  const [left, top, right, bottom] = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  const room = (bottom - top) * (line.polygon.length ? 0.7 : 0.1);
  canvas.setAttribute("viewBox", [left - room, top - room, right - left + 2 * room, bottom - top + 2 * room].join(" "));

  const veil = svg("path", { class: "veil", d: `M0,0H${width}V${height}H0Z M${spelled(outline)}Z` });
  const boxes = line.words.map(({ box: [x0, y0, x1, y1], confidence }) =>
    svg("rect", { class: `box ${line.accepted ? "" : doubt(confidence)}`, x: x0, y: y0, width: x1 - x0, height: y1 - y0 }));
  const edges = line.words.flatMap((word, number) => ["x0", "x1"].map((side) => {
    const [x0, y1, x1, y2] = word.box;
    const [x, other] = side === "x0" ? [x0, x1] : [x1, x0];
    const edge = svg("line", { class: "edge", "data-word": number, "data-side": side, x1: x, x2: x, y1, y2 });
    const show = (_, [to]) => {
      boxes[number].setAttribute("x", Math.min(to, other));
      boxes[number].setAttribute("width", Math.abs(to - other));
    };
    edge.onpointerdown = (event) => drag(canvas, event, show, (_, to) => moveEdge(number, side, to));
    return edge;
  }));

  canvas.replaceChildren(scanOn(canvas, page), veil, ...boxes, ...edges);

  const words = line.words.map((word, number) => {
    const span = html("span", { className: line.accepted ? "" : doubt(word.confidence), title: percent(word.confidence) }, word.text);
    if (word.edition !== null && word.edition !== word.text) span.dataset.edition = word.edition || "not in the text";
    span.onpointerenter = span.onpointerleave = (event) => boxes[number].classList.toggle("lit", event.type === "pointerenter");
    span.onclick = boxes[number].onclick = () => pickWord(number);
    return span;
  });
  byId("words").dir = line.direction;
  byId("words").replaceChildren(...(words.length ? words.flatMap((span) => [span, " "]) : [line.text]));
}
