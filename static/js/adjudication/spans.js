// Adjudicates spans and links in the editor, which starts from the agreed marks and proposes all the others.

import { drawAnswer } from "../spans/difference.js";
import { createEditor } from "../spans/editor.js";

function getTiedValue(tieButton) {
  const { markIndex, attribute } = tieButton.closest("li").dataset;
  return { markIndex: Number(markIndex), attributeName: attribute, value: tieButton.value };
}

export function initializeControls(element, button, { scheme, text, language, answer, others, checkUrl }, submitAnswer) {
  let hasUnsavedChanges = false;
  const tieButtons = document.querySelectorAll(".spans-ties button");
  const editor = createEditor(element, { scheme, text, language, answer, others, checkUrl, onChange });

  function onChange() {
    hasUnsavedChanges = true;
    for (const tieButton of tieButtons) tieButton.ariaPressed = String(editor.hasValue(getTiedValue(tieButton)));
  }

  for (const tieButton of tieButtons) tieButton.addEventListener("click", () => editor.chooseValue(getTiedValue(tieButton)));
  button.addEventListener("click", async () => (await editor.review()) && submitAnswer(editor.getAnswer()));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) button.click();
  });
  document.addEventListener("settled", () => (hasUnsavedChanges = false));
  addEventListener("beforeunload", (event) => hasUnsavedChanges && event.preventDefault());
  document.querySelectorAll("[data-drawn]").forEach((details, index) => {
    const draw = () => drawAnswer(details.lastElementChild, { scheme, text, language, answer: others[index].answer });
    details.addEventListener("toggle", draw, { once: true });
  });
  editor.focus();
  editor.scrollToSelection();
}
