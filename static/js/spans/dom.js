// DOM helpers of the span editor, in addition to h().

import { h } from "../dom.js";

export function createSvgElement(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

export const joinClassNames = (...names) => names.filter(Boolean).join(" ");

export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const createKeyHint = (key) => key && h("kbd", { "aria-hidden": "true" }, key);

// `name` identifies the button, so that the editor can restore its focus after a re-render.
export const createButton = (name, onclick, attributes, ...children) =>
  h("button", { type: "button", "data-control": name, onclick, ...attributes }, ...children);

const childCache = new WeakMap();

// Gives `parent` one child per element of `descriptions`, and calls `createChild` only for those not yet cached.
export function syncChildren(parent, descriptions, createChild) {
  const previousChildren = childCache.get(parent) ?? new Map();
  const currentChildren = new Map();
  for (const description of descriptions) {
    const key = JSON.stringify(description);
    currentChildren.set(key, previousChildren.get(key) ?? createChild(description));
  }
  for (const [key, child] of previousChildren) if (!currentChildren.has(key)) child.remove();
  let next = parent.firstChild;
  for (const child of currentChildren.values()) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
  childCache.set(parent, currentChildren);
}

// Scrolls `pane`, never the page, until the viewport coordinates `top` to `bottom` are visible in it.
export function scrollPane(pane, { top, bottom }) {
  const paneBounds = pane.getBoundingClientRect();
  if (top < paneBounds.top) pane.scrollTop -= paneBounds.top - top;
  else if (bottom > paneBounds.bottom) pane.scrollTop += bottom - paneBounds.bottom;
}
