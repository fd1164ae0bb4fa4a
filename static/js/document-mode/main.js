// A document's items in reading order, one of them open in the editor.

import { createEntry } from "./entry.js";

const config = JSON.parse(document.getElementById("reading-config").textContent);
const isSubmitted = ({ versions, changed }) => versions.length > 0 && !changed;
let activeEntry;

function drawProgress() {
  const text = `${config.items.filter(isSubmitted).length} of ${config.items.length} submitted`;
  const progressElement = document.getElementById("reading-progress");
  if (progressElement.textContent !== text) progressElement.textContent = text;
}

function openEntry(entry) {
  if (entry === activeEntry) return;
  activeEntry?.close();
  activeEntry = entry;
  if (!entry) return document.querySelector("#reading-on [rel=next]").focus();
  entry.open();
  history.replaceState(null, "", `#${entry.element.id}`);
}

const entries = config.items.map((item, index) => createEntry(config, item, index + 1, {
  onOpen: () => openEntry(entries[index]),
  onDone: () => openEntry(entries[index + 1]),
  onStateChange: drawProgress,
}));
document.getElementById("reading").append(...entries.map(({ element }) => element));

document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || !activeEntry || document.querySelector("dialog[open]")) return;
  const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (direction) openEntry(entries[entries.indexOf(activeEntry) + direction] ?? activeEntry);
  else if (event.key !== "Enter") return;
  else if (!event.repeat) activeEntry.submit();
  event.preventDefault();
});

const flushDrafts = () => entries.forEach(({ saver }) => saver.flush());
document.addEventListener("visibilitychange", flushDrafts);
addEventListener("beforeunload", (event) => {
  if (!entries.some(({ saver }) => saver.hasUnsavedChanges)) return;
  flushDrafts();
  event.preventDefault();
});

// Runs after the browser has scrolled to the URL fragment, which would otherwise take the focus away.
function openInitialEntry() {
  const initialEntry = entries.find(({ element }) => `#${element.id}` === location.hash) ?? entries.find(({ item }) => !isSubmitted(item));
  if (initialEntry) openEntry(initialEntry);
}
addEventListener("load", () => setTimeout(openInitialEntry));
