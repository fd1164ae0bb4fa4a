// Form controls that are bound to a field of a scheme part.

import { h } from "../dom.js";

export function createTextInput(part, name, attributes = {}, tag = "input") {
  const input = h(tag, { dir: "auto", autocomplete: "off", ...attributes, oninput: () => (part[name] = input.value) });
  input.value = part[name] ?? "";
  return input;
}

let fieldCount = 0;

export function createField(caption, control, help) {
  control.id = `field-${++fieldCount}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  return h("div", { class: "field" },
    h("label", { for: control.id }, caption), control, help && h("p", { class: "help", id: `${control.id}-help` }, help));
}

export function createCheckbox(caption, checked, onChange) {
  const input = h("input", { type: "checkbox", checked: Boolean(checked), onchange: () => onChange(input.checked) });
  return h("label", { class: "check" }, input, caption);
}

export const createBoundCheckbox = (part, name, caption) => createCheckbox(caption, part[name], (checked) => (part[name] = checked));

// The controls of each scheme part by role, for restoring the focus after a re-render.
const controlsByPart = new WeakMap();

export function registerControl(part, role, control) {
  controlsByPart.set(part, { ...controlsByPart.get(part), [role]: control });
  return control;
}

export const getControl = (part, role) => controlsByPart.get(part)?.[role];

export function createAddButton(caption, list, createPart, redraw) {
  const onclick = () => redraw(list[list.push(createPart()) - 1], "name");
  return registerControl(list, "add", h("button", { type: "button", class: "small", onclick }, caption));
}

export function createListTools(list, part, noun, redraw) {
  const index = list.indexOf(part);
  const createToolButton = (symbol, caption, disabled, onclick) =>
    registerControl(part, symbol, h("button", {
      type: "button", class: "quiet small", "aria-label": caption, title: caption, "aria-disabled": disabled && "true",
      onclick: () => disabled || onclick(),
    }, symbol));
  const createMoveHandler = (offset, symbol) => () => {
    list.splice(index + offset, 0, ...list.splice(index, 1));
    redraw(part, symbol);
  };
  return h("div", { class: "scheme-tools" },
    createToolButton("↑", `Move ${noun} up`, index === 0, createMoveHandler(-1, "↑")),
    createToolButton("↓", `Move ${noun} down`, index === list.length - 1, createMoveHandler(1, "↓")),
    createToolButton("✕", `Remove ${noun}`, false, () => (list.splice(index, 1), redraw(list, "add"))));
}
