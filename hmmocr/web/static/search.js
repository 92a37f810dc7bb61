// Asking for hits, and showing them in their lines and on their pages.

import { byId, doubt, html, percent, scanOn, svg } from "./drawing.js";
import { ask, say } from "./requests.js";

let [hits, latest] = [null, 0];

const threshold = () => (byId("threshold").value === byId("threshold").min ? 0 : Math.min(0.99, 10 ** byId("threshold").value));
const placed = ([x0, y0, x1, y1]) => ({ x: x0, y: y0, width: x1 - x0, height: y1 - y0 });
const marked = (hit, box) => svg("rect", { class: `box ${doubt(hit.score)}`, ...placed(box) });
const failing = (task) => (...values) => task(...values).catch((error) => say(error.message, true));

async function showPage(hit, button) {
  const [page, canvas] = [await ask(`pages/${hit.page}`), byId("page")];
  for (const other of byId("hits").querySelectorAll("button")) other.ariaCurrent = other === button;
  canvas.setAttribute("viewBox", `0 0 ${page.size.join(" ")}`);
  canvas.replaceChildren(scanOn(canvas, page), ...[hit.box, hit.rest].filter(Boolean).map((box) => marked(hit, box)));
  byId("place").textContent = [hit.shelfmark, hit.image].filter(Boolean).join(", ");
  byId("page-view").hidden = false;
  canvas.querySelector("rect").scrollIntoView({ block: "center" });
}

// A line's image is fetched when it comes into view, since each may cost the server a whole scan.
const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) target.firstChild.setAttribute("href", target.dataset.href);
});

function listed(hit) {
  const [x0, y0, x1, y1] = hit.line_box;
  const strip = svg("svg", { viewBox: Object.values(placed(hit.line_box)).join(" "), preserveAspectRatio: "xMinYMid", "data-href": `pages/${hit.page}/strip?${new URLSearchParams({ x0, y0, x1, y1 })}` },
    svg("image", { ...placed(hit.line_box), preserveAspectRatio: "none" }), marked(hit, hit.box));
  watcher.observe(strip);
  const score = hit.score < 0.01 ? "<1%" : percent(hit.score);
  const button = html("button", {}, strip, html("small", {}, score), html("bdi", {}, hit.text), html("span", { className: "place" }, hit.shelfmark || hit.image));
  button.onclick = failing(() => showPage(hit, button));
  return html("li", {}, button, ...(hit.link ? [html("a", { href: hit.link, rel: "noreferrer", target: "_blank" }, "In the catalogue")] : []));
}

function filter() {
  byId("least").value = `${+(100 * threshold()).toPrecision(2)}%`;
  if (!hits) return;
  hits.forEach((hit, place) => (byId("hits").children[place].hidden = hit.score < threshold()));
  const shown = hits.filter((hit) => hit.score >= threshold()).length;
  say(hits.length ? `${shown} of the best ${hits.length} hits` : "Nothing was found.");
}

async function search() {
  const own = ++latest;
  const options = [...byId("options").querySelectorAll("[name]")].map((box) => [box.name, box.checked]);
  hits = null;
  watcher.disconnect();
  byId("hits").replaceChildren();
  const found = await ask(`hits?${new URLSearchParams([["query", byId("text").value], ...options])}`);
  if (own !== latest) return;
  byId("hits").replaceChildren(...(hits = found).map(listed));
  filter();
}

byId("form").onsubmit = (event) => {
  event.preventDefault();
  failing(search)();
};
byId("options").onchange = (event) => event.target.name && byId("text").value && failing(search)();
byId("threshold").oninput = filter;
byId("close").onclick = () => (byId("page-view").hidden = true);
filter();
failing(async () => {
  const state = await ask("state");
  byId("name").textContent = `${state.name}, ${state.lines.toLocaleString()} lines`;
})();
