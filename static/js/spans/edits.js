// All edits to the marks. Each function is one undo step.

import { formatCount } from "./dom.js";
import { chooseEnds, findLinkLayer } from "./linking.js";
import { createEmptyMark, generateMarkId, mergeRanges, findDuplicateLink, getValues, applyDefaults, deleteMark } from "./marks.js";
import { addProposedMark } from "./proposals.js";

function saveMark(session, mark, undoGroup) {
  session.editHistory.applyChange({ marks: new Map(session.marks).set(mark.id, mark) }, undoGroup);
  session.selectMark(mark.id);
}

const createMark = (session, layer, fields) =>
  saveMark(session, applyDefaults(createEmptyMark(generateMarkId(session.marks, layer), layer, fields)));

// Marks the selection in `layer`. An existing span on that range is selected instead, unless `allowDuplicate` is set.
function markSpan(session, layer, allowDuplicate) {
  const ranges = session.cursor.range ? [session.cursor.range] : [];
  const isSameSpan = (mark) => mark.layer === layer && ranges.length && String(mark.ranges) === String(ranges);
  const existingSpan = isSameSpan(session.marks.get(session.selectedMark?.id) ?? {}) ? session.selectedMark : [...session.marks.values()].find(isSameSpan);
  if (!ranges.length && !layer.anchorless) session.errorMessage = `Select the words of the ${layer.name} first.`;
  else if (existingSpan && !allowDuplicate) session.selectMark(existingSpan.id);
  else createMark(session, layer, { ranges });
  session.cursor.isExtending = false;
}

function createLink(session, layer) {
  const { ends, missingEnd } = chooseEnds(layer, session.recentMarks, session.spanCountSinceLink);
  if (missingEnd) {
    session.errorMessage = `This ${layer.name} has no ${missingEnd.name} yet. Mark or pick the spans, then join them.`;
    return;
  }
  const duplicateLink = findDuplicateLink({ layer, ends }, session.marks);
  if (duplicateLink) {
    session.selectMark(duplicateLink.id);
    session.errorMessage = `These are joined already, in ${duplicateLink.id}.`;
  } else createMark(session, layer, { ends });
  session.spanCountSinceLink = 0;
}

// Links the spans `from` and `to`, after a drag from one to the other.
export function linkSpans(session, from, to) {
  const layer = findLinkLayer(session.layers, from, to);
  if (!layer) {
    session.errorMessage = `No link joins ${from.layer.name} ${from.id} to ${to.layer.name} ${to.id}.`;
    return;
  }
  session.clearSelection();
  for (const { id } of [from, to]) session.navigateToMark(id);
  createLink(session, layer);
}

export function applyLayer(session, layer, allowDuplicate) {
  if (layer.kind === "span") markSpan(session, layer, allowDuplicate);
  else if (layer.kind === "link") createLink(session, layer);
  else session.selectMark(session.itemMarks.find((mark) => mark.layer === layer).id);
}

// An empty `value` clears the attribute.
export function setValue(session, mark, name, value, undoGroup) {
  const { [name]: _, ...attributes } = mark.attributes;
  if (value.length) attributes[name] = value;
  const changedMark = { ...mark, attributes, unconfirmed: mark.unconfirmed.filter((other) => other !== name) };
  saveMark(session, acceptsWriteIn(changedMark) ? changedMark : { ...changedMark, write_in: "" }, undoGroup);
  if (!undoGroup) session.statusMessage = `${name}: ${value.length ? value : "none"}`;
}

// Sets `value`. If it is already set and confirmed, and `attribute` is optional or multi-valued, clears it.
export function toggleValue(session, mark, attribute, value) {
  const selectedValues = getValues(mark, attribute.name);
  const isAlreadySelected = selectedValues.includes(value) && !mark.unconfirmed.includes(attribute.name);
  const otherValues = attribute.multiple ? selectedValues.filter((other) => other !== value) : [];
  if (attribute.multiple) setValue(session, mark, attribute.name, isAlreadySelected ? otherValues : [...otherValues, value].sort());
  else setValue(session, mark, attribute.name, isAlreadySelected && !attribute.required ? "" : value);
}

export const acceptsWriteIn = (mark) => mark.layer.attributes.some(({ name, values }) =>
  values.some((value) => value.write_in && getValues(mark, name).includes(value.name)));

export const setWriteIn = (session, mark, text) => saveMark(session, { ...mark, write_in: text }, `${mark.id} write-in`);

export function setEnd(session, mark, name, id) {
  const { [name]: _, ...ends } = mark.ends;
  if (id) ends[name] = id;
  const duplicateLink = findDuplicateLink({ ...mark, ends }, session.marks);
  if (duplicateLink) session.errorMessage = `These are joined already, in ${duplicateLink.id}.`;
  else if (!Object.keys(ends).length) session.errorMessage = `A ${mark.layer.name} needs at least one end.`;
  else saveMark(session, { ...mark, ends, suggested: false });
}

// Gives the span picked last the selected words: instead of its own, or as one more piece.
export function reanchorSpan(session, appendRange) {
  const span = session.lastSelectedSpan;
  if (!span || !session.cursor.range) session.errorMessage = "Pick a span, then select the words to give it.";
  else if (appendRange && !span.layer.discontinuous) session.errorMessage = `In this project a ${span.layer.name} is one unbroken stretch of text.`;
  else saveMark(session, { ...span, ranges: mergeRanges([...(appendRange ? span.ranges : []), session.cursor.range]), suggested: false });
}

export function confirmDefaults(session, marks) {
  const confirmedEntries = marks.filter((mark) => mark.unconfirmed.length).map((mark) => [mark.id, { ...mark, unconfirmed: [] }]);
  if (confirmedEntries.length) session.editHistory.applyChange({ marks: new Map([...session.marks, ...confirmedEntries]) });
  session.statusMessage = "Values confirmed";
}

// Confirms the selected mark's defaults or, if it has none, selects the next mark with unconfirmed defaults.
export function confirmOrSelectNext(session) {
  const { selectedMark } = session;
  if (selectedMark?.unconfirmed.length) return confirmDefaults(session, [selectedMark]);
  const marks = [...session.visibleMarks.values()];
  const nextMark = [...marks.slice(marks.indexOf(selectedMark) + 1), ...marks].find((mark) => !mark.authors && mark.unconfirmed.length);
  if (nextMark) session.navigateToMark(nextMark.id);
}

export function dismissKey(session, key) {
  session.editHistory.applyChange({ dismissed: [...session.editHistory.state.dismissed, key] });
  session.statusMessage = "Dismissed";
}

// Runs `applyDecision`. If `proposal` is an annotator's, then selects the next disputed position, so each takes one
// key.
function resolveProposal(session, proposal, applyDecision) {
  const previousMarks = [...session.visibleMarks.values()];
  applyDecision();
  const nextMark = previousMarks.slice(previousMarks.indexOf(proposal)).find((mark) => mark.authors && session.visibleMarks.has(mark.id) &&
    (mark.position !== proposal.position || session.editHistory.state.dismissed.includes(proposal.identity)));
  if (nextMark && proposal.authors.length) session.navigateToMark(nextMark.id);
}

export const acceptProposal = (session, proposal, allowDuplicate) => resolveProposal(session, proposal, () => {
  const { marks, id } = addProposedMark(proposal, session.proposals, session.marks, allowDuplicate);
  session.editHistory.applyChange({ marks });
  session.selectMark(id);
});

export function removeMark(session, mark) {
  if (mark.authors) return resolveProposal(session, mark, () => dismissKey(session, mark.identity));
  if (mark.layer.kind === "item") return saveMark(session, createEmptyMark(mark.id, mark.layer));
  const marks = deleteMark(session.marks, mark.id);
  const deletedLinkCount = session.marks.size - marks.size - 1;
  session.statusMessage = `Deleted ${mark.layer.name} ${session.getMarkText(mark)}${deletedLinkCount ? ` and ${formatCount(deletedLinkCount, "link")}` : ""}`;
  session.editHistory.applyChange({ marks });
}

export function navigateHistory(session, direction) {
  const previousMarks = session.marks;
  session.editHistory[direction]();
  const changedMark = [...session.marks.values()].find((mark) => previousMarks.get(mark.id) !== mark);
  if (changedMark) session.navigateToMark(changedMark.id);
  session.statusMessage = direction === "undo" ? "Undone" : "Redone";
}
