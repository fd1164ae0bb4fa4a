// Read-only views: one answer, or the difference between a submitted answer and the correct one.

import { h } from "../dom.js";
import { formatCount } from "./dom.js";
import { readLayers } from "./layers.js";
import { parseAnswer, getIdentityKey, sortByTextPosition, getPositionKey, getValues } from "./marks.js";
import { Passage } from "./passage.js";
import { createView } from "./view.js";

function renderEntries(element, { text, language }, layers, entries, knownMarks, heading) {
  const passage = new Passage(text, language);
  const view = createView(passage, layers);
  const entriesByMark = new Map(entries.map((entry) => [entry.mark, entry]));
  const sortedEntries = sortByTextPosition([...entriesByMark.keys()], knownMarks).map((mark) => entriesByMark.get(mark));
  view.element.append(...[heading, passage.element, view.tables.element].filter(Boolean));
  element.replaceChildren(view.element);
  passage.observeLayout(() => view.render(sortedEntries, knownMarks));
  return { destroy: () => passage.destroy() };
}

export function drawAnswer(element, options) {
  const layers = readLayers(options.scheme);
  const marks = parseAnswer(options.answer, layers);
  return renderEntries(element, options, layers, [...marks.values()].map((mark) => ({ mark, states: [] })), marks);
}

// Identical marks are paired first, so that two marks on the same range are each matched correctly.
function pairMarks(correctMarks, submittedMarks) {
  const partners = new Map();
  const unmatchedMarks = new Set(submittedMarks.values());
  for (const getKey of [getIdentityKey, getPositionKey]) {
    const unmatchedByKey = Map.groupBy(unmatchedMarks, (mark) => getKey(mark, submittedMarks));
    for (const mark of correctMarks.values()) {
      const partner = !partners.has(mark) && unmatchedByKey.get(getKey(mark, correctMarks))?.shift();
      if (partner && unmatchedMarks.delete(partner)) partners.set(mark, partner);
    }
  }
  return { partners, spare: unmatchedMarks };
}

function getChangedValues(partner, mark) {
  const formatValues = (owner, name) => getValues(owner, name).sort().join(", ");
  const changedAttributes = mark.layer.attributes.filter(({ name }) => formatValues(partner, name) !== formatValues(mark, name));
  return Object.fromEntries(changedAttributes.map(({ name }) => [name, formatValues(partner, name)]));
}

const VERDICTS = {
  right: { sign: "✓", rowLabel: "right", formatTotal: (count) => `${count} right` },
  changed: { sign: "≠", rowLabel: "other values", formatTotal: (count) => `${count} with other values` },
  missed: { sign: "+", rowLabel: "missed", formatTotal: (count) => `${count} missed` },
  extra: { sign: "×", rowLabel: "not wanted", formatTotal: (count) => `${formatCount(count, "mark")} too many` },
};

export function drawDifference(element, options) {
  const layers = readLayers(options.scheme);
  const correctMarks = parseAnswer(options.right, layers);
  const submittedMarks = parseAnswer(options.given, layers, "given ");
  const { partners, spare: unmatchedMarks } = pairMarks(correctMarks, submittedMarks);
  const createEntry = (mark, verdict, changes) => {
    const { sign, rowLabel } = VERDICTS[verdict];
    return { mark, verdict, changes, states: [`is-${verdict}`], label: `${sign} ${mark.layer.name}`, rowLabel: `${sign} ${rowLabel}` };
  };
  const entries = [...correctMarks.values()].map((mark) => {
    if (!partners.has(mark)) return createEntry(mark, "missed");
    const changes = getChangedValues(partners.get(mark), mark);
    return createEntry(mark, Object.keys(changes).length ? "changed" : "right", changes);
  }).concat([...unmatchedMarks].map((mark) => createEntry(mark, "extra")));
  const totals = Object.entries(VERDICTS).map(([verdict, { sign, formatTotal }]) => {
    const count = entries.filter((entry) => entry.verdict === verdict).length;
    return count > 0 && h("li", { class: `is-${verdict}` }, h("span", { class: "spans-id" }, `${sign} ${formatTotal(count)}`));
  });
  return renderEntries(element, options, layers, entries, new Map([...correctMarks, ...submittedMarks]), h("ul", { class: "spans-totals" }, totals));
}
