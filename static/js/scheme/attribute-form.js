// One question, or one attribute of a span or link, with its labels.

import { h } from "../dom.js";
import { createAddButton, createCheckbox, createField, registerControl, createBoundCheckbox, createListTools, createTextInput } from "./controls.js";
import { createValue } from "./model.js";

const expandedValues = new WeakSet();

export function createAttributeForm(layer, attribute, redraw) {
  const noun = layer.kind === "item" ? "question" : "attribute";
  return h("div", { class: "scheme-part stack", role: "group", "aria-label": `${noun} ${layer.attributes.indexOf(attribute) + 1}` },
    h("div", { class: "scheme-heading" },
      createField(`Name of the ${noun}`, registerControl(attribute, "name", createTextInput(attribute, "name", { required: true }))),
      createField(layer.kind === "item" ? "Asked as" : "Help", createTextInput(attribute, "help")),
      createListTools(layer.attributes, attribute, `this ${noun}`, redraw)),
    createLabelsForm(layer, attribute, redraw));
}

export function createLabelsForm(layer, attribute, redraw) {
  const noun = layer.kind === "item" ? "label" : "value";
  const { values } = attribute;
  const headings = ["Key", layer.kind === "item" ? "Label" : "Value", "Definition", "Example"];
  return [
    values.length
      ? h("div", { class: "scheme-values" },
        h("div", { class: "scheme-value", "aria-hidden": "true" }, headings.map((heading) => h("span", {}, heading))),
        values.map((value, index) => createValueRow(attribute, value, `${noun} ${index + 1}`, redraw)))
      : createField("Default text", createTextInput(attribute, "default"), `With no ${noun}s, annotators type free text.`),
    h("div", { class: "row scheme-options" },
      createAddButton(`Add a ${noun}`, values, createValue, redraw),
      values.length > 0 && createBoundCheckbox(attribute, "multiple", "Several may be ticked"),
      createBoundCheckbox(attribute, "required", "Must be answered")),
  ];
}

function createValueRow(attribute, value, noun, redraw) {
  const createCell = (name, attributes, tag) =>
    createTextInput(value, name, { "aria-label": `${name[0].toUpperCase()}${name.slice(1)} of ${noun}`, placeholder: name, ...attributes }, tag);
  const aliasesInput = h("input", {
    value: (value.aliases ?? []).join(", "),
    oninput: () => (value.aliases = aliasesInput.value.split(",").map((alias) => alias.trim()).filter(Boolean)),
  });
  const defaultCheckbox = createCheckbox("Chosen by default", attribute.preset === value, (checked) => {
    Object.assign(attribute, { preset: checked ? value : undefined, default: null });
    redraw(value, "default");
  });
  registerControl(value, "default", defaultCheckbox.firstChild);
  const detailsPanel = h("div", { class: "scheme-more", hidden: !expandedValues.has(value) },
    defaultCheckbox,
    createBoundCheckbox(value, "write_in", "Annotators may add their own word"),
    createField("Other spellings in imported files, with commas between", aliasesInput));
  const toggleButton = h("button", {
    type: "button", class: "quiet small", "aria-label": `More about ${noun}`, title: "More", "aria-expanded": String(!detailsPanel.hidden),
    onclick() {
      detailsPanel.hidden = expandedValues.delete(value) || !expandedValues.add(value);
      toggleButton.ariaExpanded = String(!detailsPanel.hidden);
    },
  }, "⋯");
  const tools = createListTools(attribute.values, value, noun, redraw);
  tools.prepend(toggleButton);
  return h("div", { class: "scheme-value" },
    createCell("key", { maxlength: 1, class: "center" }),
    h("div", {}, registerControl(value, "name", createCell("name")), attribute.preset === value && h("span", { class: "badge" }, "default")),
    createCell("definition", { rows: 1 }, "textarea"),
    createCell("example", { rows: 1 }, "textarea"),
    tools,
    detailsPanel);
}
