// A button for each layer and tool, so that everything a key does can be done by pointer too.

import { h } from "../dom.js";
import { createButton, createKeyHint } from "./dom.js";
import * as edits from "./edits.js";

export function createToolbar(session, performAction, toggleHelp) {
  const { cursor, editHistory } = session;
  const layers = [...session.layers.values()];
  const createToolButton = (caption, title, action, attributes) =>
    createButton(caption, () => performAction(action), { class: "quiet small", title, ...attributes }, caption);
  const layerButtons = layers.filter((layer) => layer.kind !== "item").map((layer) => createButton(
    `layer ${layer.name}`,
    (event) => performAction(() => edits.applyLayer(session, layer, event.shiftKey)),
    { class: `spans-layer ${layer.colorClass}`, title: layer.help, "aria-keyshortcuts": layer.key },
    layer.name,
    createKeyHint(layer.key),
  ));
  const extendButton = createToolButton("Extend", "Stretch the selection to the next word you press (Shift)", () => (cursor.isExtending = !cursor.isExtending));
  const lettersButton = createToolButton("Letters", "Select letters instead of whole words (.)", () => cursor.toggleSnap());
  const undoButton = createToolButton("Undo", "Ctrl+Z", () => edits.navigateHistory(session, "undo"));
  const redoButton = createToolButton("Redo", "Ctrl+Shift+Z", () => edits.navigateHistory(session, "redo"));
  const anchorlessButton = layers.some((layer) => layer.anchorless) &&
    createToolButton("No words", "Select nothing, for a mark with no place in the text (Esc)", () => session.clearSelection());
  const element = h("div", { class: "spans-toolbar" },
    h("div", { class: "spans-buttons" }, layerButtons),
    h("div", { class: "spans-tools" }, extendButton, lettersButton, anchorlessButton, undoButton, redoButton, createToolButton("Keys", "Show all keys (/)", toggleHelp)));

  function render() {
    extendButton.ariaPressed = String(cursor.isExtending);
    lettersButton.ariaPressed = String(!cursor.snap);
    undoButton.ariaDisabled = String(!editHistory.canUndo);
    redoButton.ariaDisabled = String(!editHistory.canRedo);
  }

  return { element, render };
}

const SHORTCUTS = [
  ["← → ↑ ↓", "Move from word to word; with Shift, select several"],
  [".", "Letters instead of words, and back (or drag with Alt)"],
  ["A span's key", "Mark the selection, or pick its mark; with Shift, mark it a second time"],
  ["A link's key", "Join the spans that you marked or picked last"],
  ["A value's key", "Give that value to the mark in hand"],
  ["Enter", "Confirm the defaults, then go to the next mark that has some; or take an offered mark"],
  ["Delete", "Delete the mark in hand, or skip an offered one"],
  ["Space", "Next mark on this word"],
  ["[ ]", "Previous and next mark"],
  ["= +", "Move the span picked last to the selection; add the selection to it"],
  ["! *", "Dismiss a note; follow its advice"],
  ["Esc", "Select nothing"],
  ["/", "Show or hide this list"],
  ["Ctrl+Z", "Undo; with Shift, redo"],
];

export const createKeyboardHelp = () => h("dl", { class: "spans-keys", hidden: true },
  SHORTCUTS.map(([keys, description]) => h("div", {}, h("dt", {}, keys.endsWith(" key") ? keys : keys.split(" ").map((key) => h("kbd", {}, key))), h("dd", {}, description))));
