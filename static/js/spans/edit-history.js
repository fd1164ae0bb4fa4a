// The marks and dismissed notes of one text, with their undo history and their serialization as a draft.

import { readLayers } from "./layers.js";
import { getAnsweredMarks, createEmptyMark, generateMarkId, parseAnswer, toAnswer, applyDefaults, deleteMark } from "./marks.js";

const MAX_UNDO_STEPS = 200;

const filterEntries = (object, predicate) => Object.fromEntries(Object.entries(object).filter(predicate));

// The scheme may have changed since `draft` was saved. Layers, attributes, values and ends that it lacks are dropped.
function parseDraft(draft, layers) {
  const marks = new Map(draft.marks.map((mark) => {
    const layer = layers.get(mark.layer) ?? { attributes: [], ends: [] };
    const attributes = filterEntries(mark.attributes, ([name, value]) => layer.attributes.some(({ name: attributeName, values }) =>
      attributeName === name && (!values.length || [value].flat().every((valueName) => values.some((schemeValue) => schemeValue.name === valueName)))));
    const ends = filterEntries(mark.ends, ([name]) => layer.ends.some((end) => end.name === name));
    return [mark.id, { ...mark, layer, attributes, ends, unconfirmed: mark.unconfirmed.filter((name) => name in attributes) }];
  }));
  return draft.marks.filter(({ layer }) => !layers.has(layer)).reduce((retainedMarks, { id }) => deleteMark(retainedMarks, id), marks);
}

export const convertDraftToAnswer = (scheme, draft) => toAnswer(parseDraft(draft, readLayers(scheme)));

export class EditHistory {
  #undoStack = [];
  #redoStack = [];
  #undoGroup;

  constructor(layers, answer, draft) {
    const marks = draft ? parseDraft(draft, layers) : parseAnswer(answer, layers);
    for (const layer of layers.values()) {
      if (layer.kind !== "item" || [...marks.values()].some((mark) => mark.layer === layer)) continue;
      const id = generateMarkId(marks, layer);
      marks.set(id, applyDefaults(createEmptyMark(id, layer)));
    }
    this.state = { marks, dismissed: draft?.dismissed ?? [] };
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  get canRedo() {
    return this.#redoStack.length > 0;
  }

  // Consecutive changes with the same `undoGroup`, such as characters typed into one field, are undone together.
  applyChange(fields, undoGroup) {
    if (!undoGroup || undoGroup !== this.#undoGroup) this.#undoStack = [...this.#undoStack.slice(1 - MAX_UNDO_STEPS), this.state];
    this.#undoGroup = undoGroup;
    this.#redoStack = [];
    this.state = { ...this.state, ...fields };
  }

  undo() {
    this.#moveState(this.#undoStack, this.#redoStack);
  }

  redo() {
    this.#moveState(this.#redoStack, this.#undoStack);
  }

  #moveState(sourceStack, targetStack) {
    if (!sourceStack.length) return;
    targetStack.push(this.state);
    this.state = sourceStack.pop();
    this.#undoGroup = undefined;
  }

  toDraft() {
    const marks = [...this.state.marks.values()].map((mark) => ({ ...mark, layer: mark.layer.name }));
    return { marks, dismissed: this.state.dismissed };
  }

  getAcceptedIndexes() {
    return getAnsweredMarks(this.state.marks).flatMap((mark, index) => (mark.suggested ? [index] : []));
  }
}
