// Edits a gold item's correct answers. They are submitted in a hidden field of an ordinary form.

import { h } from "../dom.js";

const config = JSON.parse(document.getElementById("gold").textContent);
const { controls } = await import(config.hasSpans ? "./spans.js" : "./labels.js");
const [form, container, alternativesBar, saveButton, errorElement, reasonInput, textInput] =
  ["gold-form", "answering", "alternatives", "save", "problem", "reason", "text"].map((id) => document.getElementById(id));

// Each slot holds the answers of one set of controls: several for a single-label scheme, otherwise one.
let slots = controls.supportsMultipleAnswers(config) ? [config.right] : config.right.map((answer) => [answer]);
let slotIndex = 0;
let activeControls;
let isSubmitting = false;

function openSlot(index) {
  activeControls?.destroy();
  if (!slots.length) slots = [[]];
  slotIndex = index;
  activeControls = controls.createControls(container, config, slots[slotIndex]);
  alternativesBar.hidden = controls.supportsMultipleAnswers(config);
  const createButton = (caption, onclick, attributes) => h("button", { type: "button", class: "small", onclick, ...attributes }, caption);
  alternativesBar.replaceChildren(...[
    slots.length > 1 && slots.map((_, index) => createButton(`Answer ${index + 1}`, () => switchToSlot(index), { "aria-pressed": String(index === slotIndex) })),
    createButton("Add another right answer", () => switchToSlot(slots.length), { class: "small quiet" }),
    slots.length > 1 && createButton("Remove this one", () => (slots.splice(slotIndex, 1), openSlot(0)), { class: "small quiet" }),
  ].flat().filter(Boolean));
}

async function storeActiveSlot() {
  const validationError = await activeControls.getValidationError();
  errorElement.textContent = validationError ?? "";
  errorElement.hidden = !validationError;
  if (validationError !== null) return false;
  slots[slotIndex] = activeControls.getAnswers();
  return true;
}

async function switchToSlot(index) {
  if (!(await storeActiveSlot())) return;
  // A new answer starts as a copy, since it is usually a small variation.
  slots[index] ??= slots[slotIndex];
  openSlot(index);
  activeControls.focus();
}

saveButton.addEventListener("click", async () => {
  if (isSubmitting) return;
  isSubmitting = true;
  if (!(await storeActiveSlot())) return (isSubmitting = false), activeControls.focus();
  form.elements.answers.value = JSON.stringify(slots.flat());
  form.submit();
});

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.repeat) return;
  const isEnter = event.key === "Enter" && !event.shiftKey;
  if (isEnter && (event.ctrlKey || event.metaKey || event.target === reasonInput)) saveButton.click();
  else if ((isEnter || event.key === "Escape") && [textInput, reasonInput].includes(event.target)) (event.target.blur(), activeControls.focus());
  else return;
  event.preventDefault();
});

// Spans belong to the text that they were made on.
textInput?.addEventListener("change", () => {
  config.text = textInput.value;
  if (config.hasSpans) (slots = []), openSlot(0);
});
addEventListener("pageshow", () => (isSubmitting = false));

openSlot(0);
if (!textInput) activeControls.focus();
container.dataset.ready = "";
