// The palettes for one item, answered by key, for the pages on which a lead gives an answer. Choices go into `entry`.

import { isTextInput } from "../dom.js";
import { createPalette } from "./palette.js";
import { getSelectedNames } from "./questions.js";

export function createKeyboardQuestions(element, questions, entry, { onDraw, onChoose, onDone } = {}) {
  const findUnansweredQuestion = () => questions.find((question) => question.required && !getSelectedNames(entry, question).length);
  const focus = () => element.querySelector(".live").focus({ preventScroll: true });
  let activeQuestion = findUnansweredQuestion() ?? questions[0];

  function toggleValue(question, { name }) {
    const previousNames = question.multiple ? getSelectedNames(entry, question) : [];
    entry.choices[question.id] = previousNames.includes(name) ? previousNames.filter((other) => other !== name) : [...previousNames, name];
    activateQuestion(question.multiple ? question : (findUnansweredQuestion() ?? question));
    onChoose?.();
  }

  function activateQuestion(question) {
    activeQuestion = question;
    draw();
    focus();
  }

  function draw() {
    element.replaceChildren(...questions.map((question, index) => createPalette(question, getSelectedNames(entry, question), {
      titleId: `question-${index}`,
      labelledBy: `${index ? "" : "item-text "}question-${index}`,
      isActive: question === activeQuestion,
      onChoose: (value) => toggleValue(question, value),
      onType: (text) => (entry.choices[question.id] = [text]),
      onDone: onDone ?? focus,
    })));
    onDraw?.();
  }

  function onKey(event) {
    if (isTextInput(event.target) || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (document.querySelector("dialog[open]")) return;
    const findValueByKey = (key) => activeQuestion.values.find((value) => value.key === key);
    const value = findValueByKey(event.key.toLowerCase()) ?? (!event.shiftKey && findValueByKey(event.code.match(/^Digit(\d)$/)?.[1] ?? null));
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const searchInput = event.key === "/" && element.querySelector(".live [type=search]");
    if (value) toggleValue(activeQuestion, value);
    else if (searchInput) searchInput.focus();
    else if (step && questions.length > 1) activateQuestion(questions.at((questions.indexOf(activeQuestion) + step) % questions.length));
    else return;
    event.preventDefault();
  }

  document.addEventListener("keydown", onKey, { capture: true });
  draw();
  return { focus, findUnansweredQuestion, destroy: () => document.removeEventListener("keydown", onKey, { capture: true }) };
}
