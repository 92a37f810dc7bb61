// A whole page, with the tools that change its lines.

import { byId, doubt, drag, pointIn, scanOn, spelled, svg } from "./drawing.js";

export function drawPage(page, selected, tool, { select, change }) {
  const canvas = byId("page");
  canvas.setAttribute("viewBox", `0 0 ${page.size.join(" ")}`);
  canvas.dataset.tool = tool;

  function drawn(line) {
    const isSelected = selected.includes(line.id);
    const state = line.accepted ? "accepted" : doubt(line.confidence);
    const group = svg("g", { class: `line ${state} ${isSelected ? "selected" : ""}`, "data-id": line.id },
      svg("title", {}, line.text), svg("polygon", { points: spelled(line.polygon) }), svg("polyline", { points: spelled(line.baseline) }));
    const ends = [line.baseline[0], line.baseline.at(-1)];
    group.onpointerdown = (event) => {
      if (tool === "split") change("split", [line.id], [pointIn(canvas, event)]);
      if (tool !== "select") return;
      const shift = ([x0, y0], [x1, y1]) => [x1 - x0, y1 - y0];
      drag(canvas, event, (from, to) => group.setAttribute("transform", `translate(${shift(from, to)})`), (from, to) => {
        const [dx, dy] = shift(from, to);
        change("move", [line.id], ends.map(([x, y]) => [x + dx, y + dy]));
      });
    };
    group.onclick = (event) => tool === "select" && !group.hasAttribute("transform") && select(line.id, event.shiftKey);
    for (const [which, [cx, cy]] of isSelected && tool === "select" ? ends.entries() : []) {
      const handle = svg("circle", { class: "end", cx, cy, r: page.size[0] / 160 });
      handle.onclick = (event) => event.stopPropagation();
      handle.onpointerdown = (event) => {
        event.stopPropagation();
        const follow = (_, [x, y]) => handle.setAttribute("transform", `translate(${x - cx} ${y - cy})`);
        drag(canvas, event, follow, (_, to) => change("move", [line.id], ends.with(which, to)));
      };
      group.append(handle);
    }
    return group;
  }

  const draft = svg("polyline", { class: "draft" });
  canvas.onpointerdown = (event) => {
    if (tool !== "add" && tool !== "area") return;
    const shape = ([x0, y0], [x1, y1]) => (tool === "add" ? [[x0, y0], [x1, y1]] : [[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]]);
    drag(canvas, event, (from, to) => draft.setAttribute("points", spelled(shape(from, to))), (from, to) => change(tool, [], [from, to]));
  };

  const regions = page.regions.map((points) => svg("polygon", { class: "region", points: spelled(points) }));
  const lines = page.lines.filter((line) => line.polygon.length);
  lines.sort((a, b) => selected.includes(a.id) - selected.includes(b.id));
  canvas.replaceChildren(scanOn(canvas, page), ...regions, ...lines.map(drawn), draft);
}
