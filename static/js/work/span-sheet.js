// A HIT whose items get spans and links: one editor an item, shown one at a time.

import { h } from "../dom.js";
import { drawDifference } from "../spans/difference.js";
import { createEditor } from "../spans/editor.js";
import { announce, createItemText, createNoteField, showAndFocus } from "./components.js";

export function createSheet({ config, items, entries, button, onChange, onSubmit }) {
  const { scheme, language, checkUrl, suggestUrl } = config;
  const editors = [];
  const getUnfinishedIndexes = () => entries.map((_, index) => index).filter((index) => !entries[index].finished);
  let currentIndex = getUnfinishedIndexes()[0] ?? items.length - 1;
  let isReviewing = false;

  const tabs = items.map((_, index) => h("button", { type: "button", onclick: () => goToItem(index) }));
  const notes = entries.map((entry, index) => createNoteField(entry, index, { maxlength: config.noteLength, onChange, onDone: focus }));
  const containers = items.map(() => h("div"));
  const panes = items.map((item, index) =>
    h("div", { class: "stack", role: "group", "aria-label": `Item ${index + 1} of ${items.length}` },
      item.ranges && createItemText(item, language), containers[index], notes[index]));
  const element = h("div", { class: "work-spans stack" },
    h("div", { class: "row spread" },
      h("div", { class: "work-steps", role: "group", "aria-label": "Items" }, tabs),
      h("div", { class: "work-send" },
        h("button", { type: "button", class: "quiet", onclick: () => showAndFocus(notes[currentIndex]) }, "Feedback"), button.element)),
    scheme.question && h("h2", { dir: "auto" }, scheme.question),
    panes);

  function goToItem(index) {
    currentIndex = index;
    panes.forEach((pane, otherIndex) => (pane.hidden = otherIndex !== index));
    const entry = entries[index];
    editors[index] ??= createEditor(containers[index], {
      scheme, language, checkUrl, suggestUrl,
      text: items[index].text,
      suggestions: items[index].suggestions,
      answer: [],
      draft: entry.draft,
      onChange(draft) {
        Object.assign(entry, { draft, finished: null });
        drawTabs();
        onChange();
      },
    });
    drawTabs();
    focus();
  }

  function focus() {
    editors[currentIndex].focus();
  }

  function drawTabs() {
    tabs.forEach((tab, index) => {
      const { finished } = entries[index];
      tab.textContent = finished ? "✓" : index + 1;
      tab.ariaLabel = `Item ${index + 1}${finished ? ", finished" : ""}`;
      tab.ariaCurrent = index === currentIndex ? "step" : null;
    });
    button.update({ isReady: getUnfinishedIndexes().every((index) => index === currentIndex), caption: "Next item", keys: "Ctrl+Enter" });
  }

  async function advance() {
    if (isReviewing) return;
    const [index, editor] = [currentIndex, editors[currentIndex]];
    isReviewing = true;
    const hasPassed = await editor.review().finally(() => (isReviewing = false));
    if (!hasPassed || !element.isConnected) return;
    entries[index].finished = { answer: editor.getAnswer(), accepted: editor.getAcceptedIndexes() };
    onChange();
    const remainingIndexes = getUnfinishedIndexes();
    if (!remainingIndexes.length) return drawTabs(), onSubmit();
    goToItem(remainingIndexes.find((otherIndex) => otherIndex > index) ?? remainingIndexes[0]);
    announce(`Item ${currentIndex + 1} of ${items.length}.`);
  }

  return {
    element,
    start: () => goToItem(currentIndex),
    focus,
    advance,
    onKey(event) {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      if (!event.repeat) advance();
    },
    getAnswers: () => ({
      answers: entries.map((entry) => entry.finished.answer),
      accepted: Object.fromEntries(entries.map((entry, index) => [index, entry.finished.accepted])),
    }),
    destroy: () => editors.forEach((editor) => editor.destroy()),
  };
}

export function drawMiss(element, { config: { scheme, language }, miss }) {
  miss.right.forEach((correctAnswer, index) => {
    const container = h("div");
    element.append(...(index ? [h("p", { class: "muted" }, "This would also have been right:")] : []), container);
    drawDifference(container, { scheme, language, text: miss.text, given: miss.given, right: correctAnswer });
  });
}
