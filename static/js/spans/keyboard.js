// Maps keys to actions. The scheme's keys work anywhere in the editor; the others only while the text has the focus.

import { isTextInput } from "../dom.js";
import * as edits from "./edits.js";

const NAVIGATION_KEYS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Home", "End"];
const KEYS_BY_CODE = { BracketLeft: "[", BracketRight: "]", Period: "." };

// Returns the typed `key`, then the Latin key at the same `code`, so that shortcuts also work under a Russian layout.
function getKeyNames({ key, code }) {
  const latinKey = /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase() ?? KEYS_BY_CODE[code];
  return /^[ -~]+$/.test(key) && !(code.startsWith("Digit") && /["'&(]/.test(key)) ? [key.toLowerCase()] : [key.toLowerCase(), latinKey];
}

function findSchemeAction({ session, inspector }, key, hasShift) {
  const layer = [...session.layers.values()].find((candidate) => candidate.key === key);
  if (layer) return () => edits.applyLayer(session, layer, hasShift);
  // Item-level questions are always visible, so they receive the keys that the selected mark does not use.
  for (const mark of [session.marks.get(session.selectedMark?.id), ...session.itemMarks].filter(Boolean)) {
    for (const attribute of mark.layer.attributes) {
      if (attribute.key === key) return () => inspector.focusField(mark, attribute.name);
      const value = attribute.values.find((candidate) => candidate.key === key);
      if (value) return () => edits.toggleValue(session, mark, attribute, value.name);
    }
  }
}

function findTextAction({ session, notes, toggleHelp }, { key, shiftKey }, keyName) {
  const { selectedMark, cursor } = session;
  if (NAVIGATION_KEYS.includes(key)) {
    return () => {
      cursor.move(key, shiftKey);
      session.selectMarkAtCursor(false);
    };
  }
  const removeSelectedMark = () => selectedMark && edits.removeMark(session, selectedMark);
  return new Map(Object.entries({
    enter: () => (selectedMark?.authors ? edits.acceptProposal(session, selectedMark, shiftKey) : edits.confirmOrSelectNext(session)),
    delete: removeSelectedMark,
    backspace: removeSelectedMark,
    escape: () => session.clearSelection(),
    " ": () => session.cycleMarksAtCursor(),
    "]": () => session.selectAdjacentMark(1),
    "[": () => session.selectAdjacentMark(-1),
    ".": () => cursor.toggleSnap(),
    "=": () => edits.reanchorSpan(session, false),
    "+": () => edits.reanchorSpan(session, true),
    "!": notes.dismissFirstNote,
    "*": notes.applyFirstFix,
    "/": toggleHelp,
  })).get(keyName);
}

function findKeyAction(parts, event) {
  const { session } = parts;
  if (isTextInput(event.target)) {
    const leavesField = event.key === "Escape" || (event.key === "Enter" && !event.ctrlKey && !event.metaKey && event.target.matches("input"));
    return leavesField ? () => session.passage.element.focus() : undefined;
  }
  const keys = getKeyNames(event).filter(Boolean);
  // Windows reports AltGr, which many keyboards need for [ and ], as Ctrl with Alt.
  if (event.metaKey || (event.ctrlKey && !event.altKey)) {
    if (keys.includes("z")) return () => edits.navigateHistory(session, event.shiftKey ? "redo" : "undo");
    return keys.includes("y") ? () => edits.navigateHistory(session, "redo") : undefined;
  }
  if (event.altKey && /^\w+$/.test(event.key)) return undefined;
  const isTextFocused = event.target === session.passage.element;
  return keys.map((key) => findSchemeAction(parts, key, event.shiftKey) ?? (isTextFocused && findTextAction(parts, event, key))).find(Boolean);
}

export function listenToKeys(element, parts) {
  element.addEventListener("keydown", (event) => {
    const action = !event.isComposing && findKeyAction(parts, event);
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    parts.performAction(action);
  });
}
