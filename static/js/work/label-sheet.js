// A HIT with item-level labels: the list of items, and beside it the labels for the current item.

import { h, isTextInput } from "../dom.js";
import { blockRepeatedEnter } from "../repeated-input.js";
import { createPalette } from "./palette.js";
import { announce, createAnswerLabels, createEntryField, createItemText, createKeyHint, createNoteField, showAndFocus } from "./components.js";
import { convertEntryToAnswer, getSelectedNames, getSelectedValues, convertAnswerToEntry, NOTE_KEY, getQuestions, WRITE_IN_KEY } from "./questions.js";

export function createSheet({ config, items, entries, button, onChange, onSubmit }) {
  const questions = getQuestions(config.scheme);
  const maxlength = config.noteLength;
  const steps = items.flatMap((_, index) => questions.map((question) => ({ itemIndex: index, entry: entries[index], question })));
  // An optional question, or one with a default, counts as answered only after it has been displayed.
  const isUnanswered = ({ entry, question }) =>
    !entry.seen?.includes(question.id) || (question.required && !getSelectedNames(entry, question).length);
  const hasKey = (key) => questions.some((question) => question.values.some((value) => value.key === key));
  let currentStep = steps.find(isUnanswered) ?? steps.at(-1);
  let lastWriteIn;

  const rows = items.map(createRow);
  const questionsElement = h("div", { class: "work-questions" });
  const feedbackButton = h("button", { type: "button", class: "quiet", onclick: () => showAndFocus(rows[currentStep.itemIndex].note) },
    "Feedback", !hasKey(NOTE_KEY) && createKeyHint(NOTE_KEY));
  const dock = h("div", { class: "work-dock" }, questionsElement, h("div", { class: "work-send" }, feedbackButton, button.element));
  const element = h("div", { class: "work-sheet" }, h("ol", { class: "work-items" }, rows.map((row) => row.element)), dock);

  function createRow(item, index) {
    const entry = entries[index];
    const fieldOptions = { maxlength, onChange, onDone: focus };
    const hint = hasKey(WRITE_IN_KEY) || matchMedia("(pointer: coarse)").matches ? "" : `; press ${WRITE_IN_KEY} to type`;
    const writeIn = createEntryField(entry, "writeIn", `Your own word for it (optional${hint})`, fieldOptions);
    const note = createNoteField(entry, index, fieldOptions);
    const answer = h("p", { class: "work-answer" });
    const numberButton = h("button", { type: "button", id: `number-${index}`, "aria-label": `Item ${index + 1} of ${items.length}` }, index + 1);
    // A click that ends a selection is for copying a word, perhaps to look it up.
    const onclick = (event) =>
      !isTextInput(event.target) && goToStep(steps.find((other) => other.itemIndex === index), getSelection().isCollapsed);
    const element = h("li", { onclick }, numberButton, createItemText(item, config.language, `text-${index}`), answer, writeIn, note);
    return { element, answer, writeIn, note };
  }

  function goToStep(nextStep, takeFocus = true) {
    currentStep = nextStep ?? currentStep;
    currentStep.entry.seen = [...new Set([...(currentStep.entry.seen ?? []), currentStep.question.id])];
    drawRows();
    questionsElement.replaceChildren(...steps.filter((other) => other.itemIndex === currentStep.itemIndex).map(drawQuestion));
    if (takeFocus) focus();
  }

  function focus() {
    const group = questionsElement.querySelector(".live");
    (group.querySelector("[data-free-text]") ?? group).focus({ preventScroll: true });
    group.scrollIntoView({ block: "nearest" });
    element.style.setProperty("--dock-height", `${dock.offsetHeight}px`);
    rows[currentStep.itemIndex].element.scrollIntoView({ block: "nearest" });
  }

  function drawRows() {
    rows.forEach((row, index) => {
      const entry = entries[index];
      row.element.ariaCurrent = index === currentStep.itemIndex ? "step" : null;
      row.answer.replaceChildren(...createAnswerLabels(entry, questions));
      row.writeIn.hidden = !questions.some((question) => getSelectedValues(entry, question).some((value) => value.write_in));
    });
    button.update({ isReady: !steps.some(isUnanswered), caption: "Next" });
  }

  function drawQuestion(step, questionIndex) {
    const titleId = `question-${questionIndex}`;
    return createPalette(step.question, getSelectedNames(step.entry, step.question), {
      titleId,
      labelledBy: questionIndex ? titleId : `number-${step.itemIndex} text-${step.itemIndex} ${titleId}`,
      isActive: step === currentStep,
      maxlength,
      onChoose: (value) => toggleValue(step, value),
      onType: (text) => (recordChoices(step, [text]), drawRows()),
      onDone: advance,
    });
  }

  function recordChoices(step, names) {
    const { entry, question } = (currentStep = step);
    entry.choices = { ...entry.choices, [question.id]: names };
    entry.seen = [...new Set([...(entry.seen ?? []), question.id])];
    onChange();
  }

  function toggleValue(step, value) {
    const { entry, question, itemIndex: index } = step;
    const previousNames = getSelectedNames(entry, question);
    const isDeselecting = previousNames.includes(value.name) && (question.multiple || !question.required);
    recordChoices(step, isDeselecting ? previousNames.filter((name) => name !== value.name) : [...(question.multiple ? previousNames : []), value.name]);
    if (value.write_in) lastWriteIn = rows[index].writeIn;
    const staysOnStep = question.multiple || isDeselecting;
    if (staysOnStep && questionsElement.querySelector(".live")?.contains(document.activeElement) && !isTextInput(document.activeElement)) {
      // Redrawing would throw the focus off the button, and make a screen reader read the item again.
      const group = questionsElement.children[questions.indexOf(question)];
      [...group.querySelectorAll("button")].find((choiceButton) => choiceButton.value === value.name).ariaPressed = String(!isDeselecting);
      if (group.matches(".live")) drawRows();
      else goToStep(currentStep);
    } else goToStep(staysOnStep ? currentStep : findNextUnansweredStep());
    const completionMessage = !staysOnStep && !steps.some(isUnanswered) ? " All answered. Press Enter to send." : "";
    announce(`Item ${index + 1}: ${isDeselecting ? "not " : ""}${value.name}.${completionMessage}`);
  }

  function findNextUnansweredStep() {
    const nextIndex = steps.indexOf(currentStep) + 1;
    return [...steps.slice(nextIndex), ...steps.slice(0, nextIndex)].find(isUnanswered);
  }

  function advance() {
    blockRepeatedEnter();
    if (!steps.some(isUnanswered)) return onSubmit();
    if (!isUnanswered(currentStep)) return goToStep(findNextUnansweredStep());
    button.showWarning(`Item ${currentStep.itemIndex + 1} still needs an answer.`);
    focus();
  }

  function findKeyAction(event) {
    const findValueByKey = (key) => currentStep.question.values.find((value) => value.key === key);
    const createMoveAction = (offset) => () => goToStep(steps[steps.indexOf(currentStep) + offset]);
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const actions = {
      ArrowUp: createMoveAction(-1),
      Backspace: createMoveAction(-1),
      ArrowDown: createMoveAction(1),
      Enter: !event.target.matches("button, a") && advance,
      "/": questionsElement.querySelector(".live [type=search]") && (() => questionsElement.querySelector(".live [type=search]").focus()),
      [NOTE_KEY]: () => feedbackButton.click(),
      [WRITE_IN_KEY]: () => [rows[currentStep.itemIndex].writeIn, lastWriteIn].find((field) => field && !field.hidden)?.focus(),
    };
    // On some layouts, such as the French one, the digit row gives digits only with Shift.
    const value = findValueByKey(key) ?? (!actions[key] && findValueByKey(event.code.match(/^Digit(\d)$/)?.[1] ?? null));
    return value ? () => toggleValue(currentStep, value) : actions[key];
  }

  return {
    element,
    start: () => goToStep(currentStep),
    focus,
    advance,
    onKey(event) {
      const leavesField = event.target.matches("[data-free-text]") && /^Arrow(Up|Down)$/.test(event.key);
      if ((isTextInput(event.target) && !leavesField) || event.ctrlKey || event.metaKey || event.altKey) return;
      const action = findKeyAction(event);
      if (!action) return;
      event.preventDefault();
      // A key held down must not label item after item.
      if (!event.repeat || event.key.startsWith("Arrow")) action();
    },
    getAnswers: () => ({ answers: entries.map((entry) => convertEntryToAnswer(entry, questions)) }),
    destroy() {},
  };
}

export function drawMiss(element, { config, miss }) {
  const questions = getQuestions(config.scheme);
  const renderAnswer = (answer) => {
    const labels = createAnswerLabels(convertAnswerToEntry(answer, questions), questions);
    return labels.length ? labels : "nothing";
  };
  element.append(
    createItemText(miss, config.language),
    h("dl", { class: "facts work-verdict" },
      h("dt", {}, "You chose"), h("dd", {}, renderAnswer(miss.given)),
      h("dt", {}, "Expected"), h("dd", {}, miss.right.map((answer, index) => [index > 0 && h("span", { class: "muted" }, "or"), renderAnswer(answer)]))));
}
