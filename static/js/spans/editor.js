// The span and link editor. docs/developer/span-editor.md describes its interface and its parts.

import { h } from "../dom.js";
import { post } from "../http.js";
import { blockRepeatedEnter } from "../repeated-input.js";
import { RuleChecker } from "./checks.js";
import * as edits from "./edits.js";
import { createInspector } from "./inspector.js";
import { listenToKeys } from "./keyboard.js";
import { readLayers } from "./layers.js";
import { getMissingAttributes, getPositionKey, toAnswer, getValues } from "./marks.js";
import { createNotes } from "./notes.js";
import { collectProposals } from "./proposals.js";
import { Passage } from "./passage.js";
import { listenToPointer } from "./pointer.js";
import { EditorSession } from "./session.js";
import { createToolbar, createKeyboardHelp } from "./toolbar.js";
import { createView } from "./view.js";
import { EditHistory } from "./edit-history.js";

function buildViewEntries(session, warnings) {
  const warnedIds = new Set(warnings.map(({ ids }) => ids[0]));
  const { selectedMark } = session;
  const isLinkedToSelection = (mark) => Object.values(selectedMark?.ends ?? {}).includes(mark.id) || Object.values(mark.ends).includes(selectedMark?.id);
  return [...session.visibleMarks.values()].filter((mark) => mark.authors || mark.layer.kind !== "item").map((mark) => {
    const states = {
      "is-current": mark === selectedMark,
      "is-joined": isLinkedToSelection(mark),
      "is-offer": mark.authors,
      "is-unconfirmed": mark.unconfirmed.length,
      "is-warned": warnedIds.has(mark.id) || (!mark.authors && getMissingAttributes(mark).length),
    };
    const source = mark.authors && (mark.authors.join(", ") || "suggested");
    return { mark, states: Object.keys(states).filter((state) => states[state]), label: source, rowLabel: source };
  });
}

export function createEditor(element, { scheme, text, language, answer, draft, suggestions, others, checkUrl, suggestUrl, onChange }) {
  const layers = readLayers(scheme);
  const passage = new Passage(text, language);
  const editHistory = new EditHistory(layers, answer ?? [], draft);
  const initialMarks = editHistory.state.marks;
  const session = new EditorSession(layers, passage, editHistory);
  const checks = new RuleChecker(scheme.checks && checkUrl, text, language ?? "", () => render([notes]));
  const keyboardHelp = createKeyboardHelp();
  const toggleHelp = () => (keyboardHelp.hidden = !keyboardHelp.hidden);
  const view = createView(passage, layers);
  const toolbar = createToolbar(session, performAction, toggleHelp);
  const inspector = createInspector(session, performAction);
  const notes = createNotes(session, checks, performAction);
  const status = h("p", { class: "visually-hidden", role: "status" });
  const focus = () => passage.element.focus();

  // A server response re-renders only its own `parts`. Otherwise it could replace a button during a click.
  function render(parts = [toolbar, inspector, notes]) {
    const focusedElement = view.element.contains(document.activeElement) && document.activeElement;
    view.render(buildViewEntries(session, notes.getWarnings()), session.knownMarks, session.cursor.range);
    for (const part of parts) part.render();
    if (focusedElement && !focusedElement.isConnected) {
      const replacementControl = view.element.querySelector(`[data-control="${CSS.escape(focusedElement.dataset.control)}"]`);
      (replacementControl ?? passage.element).focus({ preventScroll: true });
    }
  }

  // Runs `action`, then re-renders and reports any change. All user input goes through this function.
  function performAction(action) {
    const [previousState, head, selectedId] = [editHistory.state, session.cursor.head, session.selectedMark?.id];
    session.errorMessage = "";
    action();
    render();
    if (session.cursor.head !== head || passage.element.matches(":focus")) passage.scrollToRange(session.cursor.head ?? [0, 0]);
    view.tables.scrollToSelectedRow();
    if (others && session.selectedMark?.id !== selectedId) scrollToSelection();
    status.textContent = session.errorMessage || session.statusMessage;
    if (editHistory.state === previousState) return;
    checks.scheduleCheck(session.marks);
    onChange?.(editHistory.toDraft());
  }

  function scrollToSelection() {
    if (!session.selectedMark || !session.cursor.range) return;
    passage.scrollToRange(session.cursor.range);
    view.tables.scrollToSelectedRow();
    passage.scrollPageToRange(session.cursor.range);
  }

  // Returns the current version of `answer[markIndex]`, or undefined if that mark was deleted or moved.
  function findInitialMark(markIndex) {
    const initialMark = [...initialMarks.values()][markIndex];
    const mark = session.marks.get(initialMark.id);
    return mark && getPositionKey(mark, session.marks) === getPositionKey(initialMark, initialMarks) ? mark : undefined;
  }

  function hasValue({ markIndex, attributeName, value }) {
    const mark = findInitialMark(markIndex);
    if (!mark) return false;
    const values = getValues(mark, attributeName);
    return value ? values.includes(value) : values.length === 0;
  }

  function chooseValue({ markIndex, attributeName, value }) {
    const mark = findInitialMark(markIndex);
    performAction(() => {
      if (!mark) {
        session.errorMessage = "That mark was deleted or moved. Undo the change, or select the mark and choose its value.";
        return;
      }
      const attribute = mark.layer.attributes.find(({ name }) => name === attributeName);
      session.navigateToMark(mark.id);
      if (attribute.multiple && value) edits.toggleValue(session, mark, attribute, value);
      else edits.setValue(session, mark, attributeName, value);
    });
  }

  function setProposals(suggestedMarks) {
    session.proposals = collectProposals(layers, suggestedMarks ?? [], others ?? []);
    view.element.classList.toggle("has-offers", session.proposals.size > 0);
  }

  // Screen readers pass arrow keys to role="application", and the status line announces the new selection.
  Object.assign(passage.element, { role: "application", ariaLabel: "Text to mark. Arrow keys move; slash lists all keys." });
  view.element.classList.add("spans-editor");
  view.element.append(h("div", { class: "spans-layout" },
    toolbar.element, keyboardHelp, passage.element, h("div", { class: "spans-side" }, inspector.element, notes.element), view.tables.element), status);
  // A pointer click returns the focus to the text, so that shortcuts work. Keyboard activation keeps it on the button.
  view.element.addEventListener("click", ({ target, detail }) => detail && target.closest("button") && passage.element.focus({ preventScroll: true }));
  listenToKeys(view.element, { session, inspector, notes, toggleHelp, performAction });
  listenToPointer(session, view.tables, performAction);
  element.replaceChildren(view.element);
  setProposals(suggestions);
  // In adjudication, select the first mark that has a tied value.
  const tiedMark = others && [...session.marks.values()].find((mark) => getMissingAttributes(mark).length);
  if (tiedMark) session.navigateToMark(tiedMark.id);
  passage.observeLayout(render);
  checks.runCheck(session.marks);
  if (suggestUrl) {
    // Suggestions are optional, so a failed request is ignored.
    post(suggestUrl, { text, language }).then((response) => setProposals(response.suggestions)).then(() => render(session.selectedMark ? [] : [inspector]), () => {});
  }

  return {
    getAnswer: () => toAnswer(session.marks),
    getAcceptedIndexes: () => editHistory.getAcceptedIndexes(),
    getDraft: () => editHistory.toDraft(),
    loadAnswer: (newAnswer) => performAction(() => editHistory.applyChange({ marks: new EditHistory(layers, newAnswer).state.marks })),
    focus,
    hasValue,
    chooseValue,
    scrollToSelection,
    async review() {
      await checks.waitForCheck(session.marks);
      let hasPassed;
      performAction(() => (hasPassed = notes.review()));
      blockRepeatedEnter();
      if (!hasPassed) {
        passage.element.focus({ preventScroll: true });
        notes.element.scrollIntoView({ block: "nearest" });
        // The list may be taller than the viewport, and its first item matters most.
        notes.element.querySelector("li")?.scrollIntoView({ block: "nearest" });
      }
      return hasPassed;
    },
    destroy() {
      checks.stop();
      passage.destroy();
      view.element.remove();
    },
  };
}
