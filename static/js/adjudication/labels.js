// Adjudicates item-level questions with the annotators' controls and keys. A single label takes one key press.

import { h } from "../dom.js";
import { createKeyboardQuestions } from "../work/keyboard-questions.js";
import { convertEntryToAnswer, convertAnswerToEntry, getQuestions } from "../work/questions.js";

export function initializeControls(element, button, { scheme, answer, votes }, submitAnswer) {
  const questions = getQuestions(scheme).map((question) => ({ ...question, preset: [] }));
  const entry = convertAnswerToEntry(answer, questions);
  const submitEntry = () => submitAnswer(convertEntryToAnswer(entry, questions));
  const isSingleLabel = questions.length === 1 && questions[0].values.length > 0 && !questions[0].multiple;

  function showVotes() {
    for (const choice of element.querySelectorAll(".work-choices button")) {
      const count = Object.hasOwn(votes, choice.value) && votes[choice.value];
      if (count) choice.querySelector("b").append(" ", h("span", { class: "badge" }, `${count} vote${count > 1 ? "s" : ""}`));
    }
  }

  button.addEventListener("click", submitEntry);
  button.parentElement.hidden = isSingleLabel;
  createKeyboardQuestions(element, questions, entry, { onDraw: showVotes, onChoose: () => isSingleLabel && submitEntry(), onDone: submitEntry }).focus();
}
