// Warnings and help from the rules, and the list of unresolved problems before submission. Help is shown only for the
// selected mark, until the annotator has confirmed the value that it concerns.

import { h } from "../dom.js";
import { createButton, formatCount, createKeyHint } from "./dom.js";
import * as edits from "./edits.js";
import { getMissingAttributes } from "./marks.js";

const MAX_LISTED_NOTES = 8;

export function createNotes(session, checks, performAction) {
  const element = h("div", { class: "spans-notes" });
  let isReviewing = false;
  let areTipsOpen = false;

  const getActiveNotes = () => checks.notes.filter(({ key, ids }) => !session.editHistory.state.dismissed.includes(key) && ids.every((id) => session.marks.has(id)));
  const concernsSelectedMark = ({ ids }) => ids.includes(session.selectedMark?.id);
  // A new mark is briefly unlinked and at its defaults, so `patient` warnings are hidden for the three most recent
  // marks.
  const concernsRecentMark = ({ ids }) => session.recentMarks.slice(0, 3).some(({ id }) => id === ids[0]);
  const getWarnings = () => getActiveNotes().filter((note) => note.grade === "warn" && (isReviewing || !(note.patient && concernsRecentMark(note))));
  const isUndecided = ({ fix, ids }) => !fix || session.marks.get(ids[0]).unconfirmed.includes(fix.attribute);
  const getHelpNotes = () => getActiveNotes().filter((note) => note.grade === "help" && concernsSelectedMark(note) && isUndecided(note));
  const getTips = () => getActiveNotes().filter((note) => note.grade === "help" && !note.ids.length);
  const getListedNotes = () => [...getWarnings().filter(concernsSelectedMark), ...getHelpNotes(), ...getWarnings().filter((note) => !concernsSelectedMark(note))];
  const getIncompleteMarks = () => [...session.marks.values()].filter((mark) => getMissingAttributes(mark).length);
  const getUnconfirmedMarks = () => [...session.marks.values()].filter((mark) => mark.unconfirmed.length);

  function applyFix(note) {
    const selectedMark = concernsSelectedMark(note) && session.selectedMark;
    edits.setValue(session, session.marks.get(note.ids[0]), note.fix.attribute, note.fix.value);
    if (selectedMark && selectedMark !== session.selectedMark) session.selectMark(selectedMark.id);
  }

  const createActionButton = (name, caption, key, action) => createButton(name, () => performAction(action), { class: "quiet small" }, caption, createKeyHint(key));
  const createListItem = (severity, text, ...actions) => h("li", { class: `spans-note ${severity}` }, h("p", {}, text), h("div", { class: "spans-buttons" }, actions));

  function navigateToRange(range) {
    session.cursor.selectRange(range);
    session.selectMarkAtCursor(false);
  }

  function createNoteItem(note, isFirst, isFirstFix) {
    const navigateToNote = () => (note.ranges.length ? navigateToRange(note.ranges[0]) : session.navigateToMark(note.ids[0]));
    return createListItem(note.grade === "warn" ? "warn" : "info", note.message,
      note.fix && createActionButton(`follow ${note.ids} ${note.key}`, `Set ${note.fix.value}`, isFirstFix && "*", () => applyFix(note)),
      (note.ranges.length > 0 || !concernsSelectedMark(note)) && createActionButton(`show ${note.ids} ${note.key}`, "Show", undefined, navigateToNote),
      createActionButton(`dismiss ${note.key}`, "Dismiss", isFirst && "!", () => edits.dismissKey(session, note.key)));
  }

  function createReviewItems() {
    const count = getUnconfirmedMarks().reduce((sum, mark) => sum + mark.unconfirmed.length, 0);
    const describeMissingValues = (mark) => `${mark.layer.name} “${session.getMarkText(mark)}” needs ${getMissingAttributes(mark).map(({ name }) => name).join(" and ")}.`;
    return [
      !getIncompleteMarks().length && (count > 0 || getWarnings().length > 0) && h("li", {}, h("strong", {}, "Settle these, or submit again to go on as it is.")),
      getIncompleteMarks().slice(0, MAX_LISTED_NOTES).map((mark) => createListItem("bad", describeMissingValues(mark), createActionButton(`needs ${mark.id}`, "Show", undefined, () => session.navigateToMark(mark.id)))),
      count > 0 && createListItem("warn", `${formatCount(count, "default value")} not checked yet.`,
        createActionButton("show default", "Show", undefined, () => session.navigateToMark(getUnconfirmedMarks()[0].id)),
        createActionButton("confirm all", "Confirm all", undefined, () => edits.confirmDefaults(session, getUnconfirmedMarks()))),
    ];
  }

  function render() {
    const notes = getListedNotes();
    const firstFixableNote = notes.find(({ fix }) => fix);
    const tips = getTips();
    const content = h("div", {},
      session.errorMessage && h("p", { class: "spans-note bad" }, session.errorMessage),
      h("ul", {},
        isReviewing && createReviewItems(),
        notes.slice(0, MAX_LISTED_NOTES).map((note, index) => createNoteItem(note, index === 0, note === firstFixableNote)),
        notes.length > MAX_LISTED_NOTES && h("li", { class: "muted" }, `And ${notes.length - MAX_LISTED_NOTES} more.`)),
      tips.length > 0 && h("details", { open: areTipsOpen, ontoggle: ({ target }) => (areTipsOpen = target.open) },
        h("summary", { "data-control": "tips" }, formatCount(tips.length, "tip")),
        h("ul", {}, tips.slice(0, MAX_LISTED_NOTES).map((note) => createNoteItem(note)))),
      checks.unavailableReason && h("p", { class: "muted" }, checks.unavailableReason));
    if (!content.isEqualNode(element.firstChild)) element.replaceChildren(content);
  }

  // Returns whether submission may proceed. Missing values always block it; warnings and unconfirmed defaults block it
  // once.
  function review() {
    const wasReviewed = isReviewing;
    isReviewing = true;
    const flaggedMarks = wasReviewed ? [] : [...getWarnings().map(({ ids }) => session.marks.get(ids[0])), ...getUnconfirmedMarks()];
    const [firstMark] = [...getIncompleteMarks(), ...flaggedMarks];
    if (firstMark) {
      session.navigateToMark(firstMark.id);
      session.statusMessage = "Not submitted yet: see the notes beside the text.";
    }
    isReviewing = wasReviewed || Boolean(firstMark);
    return !firstMark;
  }

  const bindToFirstNote = (accepts, action) => () => getListedNotes().filter(accepts).slice(0, 1).forEach(action);

  return {
    element,
    render,
    review,
    getWarnings,
    dismissFirstNote: bindToFirstNote(() => true, ({ key }) => edits.dismissKey(session, key)),
    applyFirstFix: bindToFirstNote(({ fix }) => fix, applyFix),
  };
}
