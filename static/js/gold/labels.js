// Edits the correct answers to item-level questions, with the annotators' controls and keys.

import { h } from "../dom.js";
import { createKeyboardQuestions } from "../work/keyboard-questions.js";
import { convertEntryToAnswer, getSelectedNames, convertAnswerToEntry, getQuestions } from "../work/questions.js";

function supportsMultipleAnswers({ scheme }) {
  const questions = getQuestions(scheme);
  return questions.length === 1 && questions[0].values.length > 0 && !questions[0].multiple;
}

function createLabelControls(element, config, answers, acceptsMultiple) {
  const schemeQuestions = getQuestions(config.scheme).map((question) => ({ ...question, preset: [] }));
  const [{ id }] = schemeQuestions;
  const isSingleLabel = supportsMultipleAnswers(config);
  const title = acceptsMultiple ? "Which labels are right?" : "Which label is right?";
  const questions = isSingleLabel ? [{ ...schemeQuestions[0], multiple: acceptsMultiple, title }] : schemeQuestions;
  const entry = convertAnswerToEntry(answers[0] ?? [], questions);
  if (isSingleLabel) entry.choices[id] = answers.flatMap((answer) => getSelectedNames(convertAnswerToEntry(answer, schemeQuestions), schemeQuestions[0]));
  const { focus, destroy, findUnansweredQuestion } = createKeyboardQuestions(element, questions, entry);
  const getEntries = () => (isSingleLabel ? getSelectedNames(entry, questions[0]).map((name) => ({ choices: { [id]: [name] } })) : [entry]);
  return {
    focus,
    destroy,
    getAnswers: () => getEntries().map((labelEntry) => convertEntryToAnswer(labelEntry, schemeQuestions)),
    getValidationError: () => (findUnansweredQuestion() ? "Choose the right answer first." : null),
  };
}

// On a stored gold, pressing a label corrects it. Accepting a further label is a separate, explicit step.
function createControls(element, config, answers) {
  if (!config.isStored || !supportsMultipleAnswers(config)) return createLabelControls(element, config, answers, true);
  let palette = createLabelControls(element, config, answers, answers.length > 1);
  const checkbox = h("input", {
    type: "checkbox",
    checked: answers.length > 1,
    onchange() {
      const selected = palette.getAnswers();
      palette.destroy();
      palette = createLabelControls(element, config, checkbox.checked ? selected : selected.slice(0, 1), checkbox.checked);
      palette.focus();
    },
  });
  element.after(h("div", { class: "work-send" }, h("label", { class: "check" }, checkbox, "Several labels are right")));
  return Object.fromEntries(Object.keys(palette).map((method) => [method, () => palette[method]()]));
}

export const controls = { supportsMultipleAnswers, createControls };
