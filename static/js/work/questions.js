// A scheme's item-level questions, and the conversion between a worker's choices and an answer.

export const NOTE_KEY = "n";
export const WRITE_IN_KEY = "w";
const ASSIGNABLE_KEYS = [..."1234567890abcdefghijklmnopqrstuvwxyz"].filter((key) => ![NOTE_KEY, WRITE_IN_KEY].includes(key));

export function getQuestions(scheme) {
  const layerAttributes = scheme.layers.flatMap((layer) => layer.attributes.map((attribute) => ({ layer, attribute })));
  return layerAttributes.map(({ layer, attribute }) => ({
    id: JSON.stringify([layer.name, attribute.name]),
    layer: layer.name,
    name: attribute.name,
    title: (layerAttributes.length === 1 && scheme.question) || attribute.help || attribute.name,
    multiple: Boolean(attribute.multiple),
    required: attribute.required ?? true,
    preset: attribute.default ? [attribute.default] : [],
    values: assignKeys(attribute.values ?? []),
  }));
}

function assignKeys(values) {
  const freeKeys = ASSIGNABLE_KEYS.filter((key) => !values.some((value) => value.key?.toLowerCase() === key));
  return values.map((value, index) => ({
    ...value,
    key: value.key?.toLowerCase() || freeKeys.shift(),
    color: `color-${index % 10}`,
  }));
}

// `entry.choices` maps a question's id to the labels chosen, or to one piece of free text.
export function getSelectedNames(entry, question) {
  const names = entry.choices?.[question.id] ?? question.preset;
  // A draft can be older than the scheme, and hold a label that has since been removed.
  const isValidChoice = (name) => (question.values.length ? question.values.some((value) => value.name === name) : name.trim());
  return names.filter(isValidChoice).slice(0, question.multiple ? undefined : 1);
}

export function getSelectedValues(entry, question) {
  const names = getSelectedNames(entry, question);
  return question.values.filter((value) => names.includes(value.name));
}

export function convertEntryToAnswer(entry, questions) {
  return [...Map.groupBy(questions, (question) => question.layer)].map(([layer, layerQuestions]) => {
    const answeredQuestions = layerQuestions.map((question) => [question, getSelectedNames(entry, question)]).filter(([, names]) => names.length);
    const attributes = answeredQuestions.map(([question, names]) => [question.name, question.multiple ? names : names[0]]);
    return { layer, attributes: Object.fromEntries(attributes), write_in: entry.writeIn ?? "" };
  });
}

export function convertAnswerToEntry(answer, questions) {
  const getValue = (question) => answer.find((mark) => mark.layer === question.layer)?.attributes?.[question.name] ?? [];
  return { choices: Object.fromEntries(questions.map((question) => [question.id, [getValue(question)].flat()])) };
}
