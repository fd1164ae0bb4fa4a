// Components that several screens of the annotator's page share.

import { h } from "../dom.js";
import { getSelectedNames, getSelectedValues } from "./questions.js";

export const createKeyHint = (key) => key && h("kbd", { "aria-hidden": "true" }, key);

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

// Ranges count code points, as Python does; a JavaScript string counts UTF-16 units.
export function createItemText({ text, ranges }, language, id) {
  const codePoints = [...text];
  const nodes = [];
  const underlinedTexts = [];
  let offset = 0;
  for (const [start, end] of ranges ?? []) {
    underlinedTexts.push(codePoints.slice(start, end).join(""));
    nodes.push(codePoints.slice(offset, start).join(""), h("u", {}, underlinedTexts.at(-1)));
    offset = end;
  }
  return h("div", { id },
    h("p", { class: "text large", lang: language, dir: "auto" }, nodes, codePoints.slice(offset).join("")),
    // Screen readers do not say what is underlined.
    underlinedTexts.length > 0 && h("p", { class: "visually-hidden" }, "Underlined: ", h("span", { lang: language }, underlinedTexts.join(" … "))));
}

export function createAnswerLabels(entry, questions) {
  return questions.flatMap((question) =>
    question.values.length
      ? getSelectedValues(entry, question).map((value) => h("span", { class: `label ${value.color}` }, value.name))
      : getSelectedNames(entry, question).map((text) => h("q", {}, text)));
}

// Creates a text input bound to `entry[name]`. Enter and Escape call `onDone`, which returns the focus to the sheet.
export function createEntryField(entry, name, caption, { maxlength, onChange, onDone }) {
  const input = h("input", {
    type: "text", maxlength, placeholder: caption, "aria-label": caption, autocomplete: "off", enterkeyhint: "done", dir: "auto",
    oninput() {
      entry[name] = input.value;
      onChange();
    },
    onkeydown(event) {
      if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
      event.preventDefault();
      event.stopPropagation();
      onDone();
    },
  });
  input.value = entry[name] ?? "";
  return input;
}

export function createNoteField(entry, index, options) {
  const field = createEntryField(entry, "note", `Feedback on item ${index + 1}, for the study's lead`, options);
  field.hidden = !entry.note;
  return field;
}

export function showAndFocus(field) {
  field.hidden = false;
  field.focus();
}
