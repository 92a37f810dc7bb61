// Making elements, and following the pointer. Text is only ever set as text.

export const byId = (id) => document.getElementById(id);

export function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const spelled = (points) => points.map((point) => point.join(",")).join(" ");
export const percent = (share) => `${Math.round(100 * (share ?? 0))}%`;
export const doubt = (confidence) => (confidence === null || confidence >= 0.9 ? "" : confidence >= 0.5 ? "unsure" : "doubted");

// The image that the canvas has already, if that is the one, so that it does not flicker.
export function scanOn(canvas, page) {
  const [[width, height], href] = [page.size, `pages/${page.number}/image`];
  const isThere = canvas.firstChild?.getAttribute("href") === href;
  return isThere ? canvas.firstChild : svg("image", { href, width, height, preserveAspectRatio: "none" });
}

export function pointIn(canvas, event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
  return [Math.round(x), Math.round(y)];
}

// Calls `moved` while the pointer is down, and `dropped` at the end unless it was only a click.
export function drag(canvas, down, moved, dropped) {
  const from = pointIn(canvas, down);
  const listening = new AbortController();
  let isDrag = false;
  down.preventDefault();
  const follow = (event) => {
    isDrag ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 3;
    if (isDrag) moved(from, pointIn(canvas, event));
  };
  const end = (event) => {
    listening.abort();
    if (isDrag) dropped(from, pointIn(canvas, event));
  };
  addEventListener("pointermove", follow, { signal: listening.signal });
  addEventListener("pointerup", end, { signal: listening.signal });
}
