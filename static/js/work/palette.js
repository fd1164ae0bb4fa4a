// The controls for one question. Their position is the same for every item, to minimize pointer movement.

import { h } from "../dom.js";
import { createKeyHint } from "./components.js";

const MAX_LABELS_WITH_DEFINITIONS = 12; // with more labels, definitions are hidden so that all labels fit

export function createPalette(question, selectedNames, { titleId, labelledBy, isActive, maxlength, onChoose, onType, onDone }) {
  const title = h("h2", { id: titleId, dir: "auto" }, question.title,
    question.multiple && h("small", {}, " Tick all that apply."),
    !question.required && h("small", {}, " Optional."));
  const body = question.values.length ? createChoices() : createFreeTextInput();
  const group = h("div", { class: "work-question", role: "group", tabindex: -1, "aria-labelledby": labelledBy }, title, body);
  group.classList.toggle("live", isActive);
  return group;

  function createFreeTextInput() {
    const input = h("input", {
      type: "text", maxlength, value: selectedNames[0] ?? "", dir: "auto", "aria-labelledby": titleId, "data-free-text": true,
      oninput: () => onType(input.value),
      onkeydown: (event) => onEnter(event, onDone),
    });
    return input;
  }

  function createChoices() {
    const buttons = question.values.map((value) =>
      h("button", {
        type: "button", class: value.color, value: value.name, "aria-label": value.name,
        "aria-pressed": String(selectedNames.includes(value.name)), "aria-keyshortcuts": isActive && value.key,
        title: [value.definition, value.example && `“${value.example}”`].filter(Boolean).join("\n") || null,
        onclick: () => onChoose(value),
      }, createKeyHint(value.key), h("b", { dir: "auto" }, value.name), value.definition && h("small", { dir: "auto" }, value.definition)));
    const list = h("div", { class: "work-choices" }, buttons);
    list.classList.toggle("many", buttons.length > MAX_LABELS_WITH_DEFINITIONS);
    return [question.values.some((value) => !value.key) && createSearchInput(buttons), list];
  }

  function createSearchInput(buttons) {
    const getQuery = () => input.value.trim().toLowerCase();
    const findBestMatch = () => {
      const visibleButtons = buttons.filter((button) => !button.hidden);
      return visibleButtons.find((button) => button.value.toLowerCase() === getQuery()) ?? visibleButtons[0];
    };
    const input = h("input", {
      type: "search", placeholder: "Find a label: press /", "aria-label": "Find a label",
      oninput: () => buttons.forEach((button) => (button.hidden = !button.value.toLowerCase().includes(getQuery()))),
      onkeydown(event) {
        if (event.key === "Escape") group.focus();
        onEnter(event, () => (getQuery() ? findBestMatch()?.click() : group.focus()));
      },
    });
    return input;
  }
}

function onEnter(event, action) {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  action();
}
