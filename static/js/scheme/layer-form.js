// One layer: questions about the whole item, a kind of span, or a kind of link.

import { h } from "../dom.js";
import { createAttributeForm } from "./attribute-form.js";
import { createAddButton, createCheckbox, createField, registerControl, createBoundCheckbox, createListTools, createTextInput } from "./controls.js";
import { createAttribute, createEnd } from "./model.js";

const TITLES = { item: "Questions about the whole item", span: "Span layer", link: "Link layer" };

export function createLayerForm(scheme, layer, redraw) {
  const isSpanOrLink = layer.kind !== "item";
  const nameInput = registerControl(layer, "name", createTextInput(layer, "name", { required: true }));
  // Link ends list the layers by name, so their captions follow a rename.
  nameInput.addEventListener("input", () => {
    for (const caption of document.querySelectorAll(`[data-layer="${scheme.layers.indexOf(layer)}"]`)) caption.textContent = nameInput.value;
  });
  return h("div", { class: "card", role: "group", "aria-label": `layer ${scheme.layers.indexOf(layer) + 1}` },
    h("div", { class: "card-header" }, h("h2", {}, TITLES[layer.kind]), createListTools(scheme.layers, layer, "this layer", redraw)),
    h("div", { class: "scheme-heading" },
      createField("Name of the layer", nameInput),
      createField("Help", createTextInput(layer, "help")),
      isSpanOrLink && createField("Key", createTextInput(layer, "key", { maxlength: 1, class: "short" })),
      isSpanOrLink && createField("Id prefix", createTextInput(layer, "id_prefix", { class: "short" }))),
    layer.kind === "span" && h("div", { class: "row scheme-options" },
      createBoundCheckbox(layer, "discontinuous", "May have gaps"), createBoundCheckbox(layer, "anchorless", "May cover no text")),
    layer.kind === "link" && createEndsForm(scheme, layer, redraw),
    layer.attributes.map((attribute) => createAttributeForm(layer, attribute, redraw)),
    h("p", {}, createAddButton(isSpanOrLink ? "Add an attribute" : "Add a question", layer.attributes, createAttribute, redraw)));
}

function createEndsForm(scheme, layer, redraw) {
  const linkableLayers = scheme.layers.filter((other) => other.kind !== "item" && other !== layer);
  const createLayerCaption = (other) => h("span", { "data-layer": scheme.layers.indexOf(other) }, other.name || "(no name yet)");
  const createEndRow = (end, index) =>
    h("div", { class: "scheme-heading", role: "group", "aria-label": `end ${index + 1}` },
      createField("Name of the end", registerControl(end, "name", createTextInput(end, "name", { required: true }))),
      h("fieldset", { class: "field" },
        h("legend", {}, "Joins (any span, if none is ticked)"),
        h("div", { class: "row scheme-options" },
          linkableLayers.map((other) => createCheckbox(createLayerCaption(other), end.layers.includes(other), (checked) => {
            end.layers = checked ? [...end.layers, other] : end.layers.filter((allowedLayer) => allowedLayer !== other);
          })))),
      createBoundCheckbox(end, "required", "Needed"),
      createListTools(layer.ends, end, "this end", redraw));
  return h("div", { class: "scheme-part stack" },
    layer.ends.map(createEndRow),
    h("div", { class: "row scheme-options" },
      createAddButton("Add an end", layer.ends, createEnd, redraw), createBoundCheckbox(layer, "undirected", "The ends may swap places")));
}
