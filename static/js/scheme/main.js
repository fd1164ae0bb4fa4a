// The scheme editor. The whole scheme is submitted as one field, and the server validates it.

import { h } from "../dom.js";
import { getCsrfToken } from "../http.js";
import { createLabelsForm } from "./attribute-form.js";
import { createAddButton, createCheckbox, getControl, createField, createTextInput } from "./controls.js";
import { createLayerForm } from "./layer-form.js";
import { isSingleLabelScheme, createEditableScheme, createAttribute, createLayer, toSchemeData } from "./model.js";

const form = document.getElementById("scheme-form");
const fields = document.getElementById("scheme-fields");
const scheme = createEditableScheme(JSON.parse(document.getElementById("scheme-draft").textContent));
const serializeScheme = () => JSON.stringify(toSchemeData(scheme));
const initialJson = serializeScheme();
const isEdited = () => serializeScheme() !== initialJson;
let isSaving = false;

function createTaskCard() {
  return h("section", { class: "card" },
    h("h2", {}, "The task"),
    h("div", { class: "scheme-heading" },
      createField("Name of the scheme", createTextInput(scheme, "name", { required: true })),
      createField("What annotators are asked", createTextInput(scheme, "question"))),
    createField("Guidelines", createTextInput(scheme, "guidelines", { rows: 10, class: "mono" }, "textarea"),
      "Markdown. Annotators read this first, and it stays one key away. The labels are listed under it by themselves."),
    hasChecks && createCheckbox("Warn when an answer goes against the SentiML guidelines", scheme.checks, (isChecked) => (scheme.checks = isChecked ? "sentiml" : "")));
}
const hasChecks = Boolean(scheme.checks);

function createLabelsCard() {
  const [layer] = scheme.layers;
  return h("section", { class: "card" },
    h("div", { class: "card-header" },
      h("div", {}, h("h2", {}, "Labels"), h("p", {}, "A label with no key is given a free one. One that is in use cannot be renamed or removed."))),
    createLabelsForm(layer, layer.attributes[0], redraw));
}

function redraw(part, role) {
  const isSingleLabel = isSingleLabelScheme(scheme);
  const createAddLayerButton = (caption, kind) => createAddButton(caption, scheme.layers, () => createLayer(kind), redraw);
  fields.replaceChildren(
    createTaskCard(),
    ...(isSingleLabel ? [createLabelsCard()] : scheme.layers.map((layer) => createLayerForm(scheme, layer, redraw))),
    h("div", { class: "actions" },
      isSingleLabel ? createAddButton("Add a question", scheme.layers[0].attributes, createAttribute, redraw) : createAddLayerButton("Add questions about the whole item", "item"),
      createAddLayerButton("Add a span layer", "span"),
      createAddLayerButton("Add a link layer", "link")));
  if (part) getControl(part, role)?.focus();
  updateUnsavedIndicator();
}

function updateUnsavedIndicator() {
  document.getElementById("scheme-state").hidden = !isEdited() && !("unsaved" in form.dataset);
}

async function showPreview() {
  const previewElement = document.getElementById("scheme-preview");
  previewElement.replaceChildren();
  const response = await fetch(form.dataset.previewUrl, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": getCsrfToken() },
    body: serializeScheme(),
  }).catch(() => null);
  // The server has escaped it: this is the very markup that annotators get.
  if (response?.ok && !response.redirected) return void (previewElement.innerHTML = await response.text());
  const detail = response?.status === 400 ? (await response.json()).detail : "The preview could not be fetched.";
  previewElement.append(h("p", { class: "alert bad", role: "alert" }, detail));
}

form.addEventListener("input", updateUnsavedIndicator);
form.addEventListener("change", updateUnsavedIndicator);
form.addEventListener("submit", () => {
  form.elements.scheme.value = serializeScheme();
  isSaving = true;
});
// Enter in one of dozens of fields should not publish a new version to every annotator.
form.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
document.querySelector('[data-open="preview-dialog"]').addEventListener("click", showPreview);
addEventListener("beforeunload", (event) => !isSaving && isEdited() && event.preventDefault());
redraw();
