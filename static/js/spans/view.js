// A text with its marks drawn, and a table of marks per layer. Hovering over a mark highlights it in both.

import { h } from "../dom.js";
import { createDrawing } from "./drawing.js";
import { getEndMarks, getRanges, getValues } from "./marks.js";
import { createTables } from "./tables.js";

const MAX_LABEL_LENGTH = 16;

function truncateLabel(label) {
  const characters = [...label];
  return characters.length > MAX_LABEL_LENGTH ? `${characters.slice(0, MAX_LABEL_LENGTH - 1).join("")}…` : label;
}

function highlightMark(element, id) {
  for (const highlightedElement of element.querySelectorAll(".is-lit")) highlightedElement.classList.remove("is-lit");
  if (!id) return;
  for (const markElement of element.querySelectorAll(`[data-mark="${CSS.escape(id)}"]`)) markElement.classList.add("is-lit");
}

// `render` takes entries, {mark, states, label?, rowLabel?}, and a Map in which their ends are looked up.
export function createView(passage, layers) {
  const kinds = [...layers.values()].map((layer) => layer.kind);
  const draw = createDrawing(passage, kinds.includes("link"));
  const tables = createTables(passage, layers);
  const element = h("div", { class: "spans", onpointerover: ({ target }) => highlightMark(element, target.closest("[data-mark]")?.dataset.mark) });
  // With one span layer, colour does not distinguish the spans, so each is labelled with its first value.
  const hasOneSpanLayer = kinds.filter((kind) => kind === "span").length === 1;

  function createFigure({ mark, states, label }, knownMarks) {
    const { id, layer, ranges } = mark;
    const [value] = layer.attributes.filter(({ values }) => values.length).flatMap(({ name }) => getValues(mark, name));
    const commonFields = { id, colorClass: layer.colorClass, states };
    if (layer.kind !== "link") return { ...commonFields, ranges, label: truncateLabel(label ?? ((hasOneSpanLayer && value) || id)) };
    const names = layer.ends.map(({ name }) => name).filter((name) => name in mark.ends);
    const anchors = getEndMarks(mark, knownMarks).map((end, index) => ({ ranges: getRanges(end, knownMarks), name: truncateLabel(names[index]) }));
    return { ...commonFields, anchors, label: truncateLabel(label ?? value ?? layer.name) };
  }

  function render(entries, knownMarks, selection) {
    draw(entries.map((entry) => createFigure(entry, knownMarks)), selection);
    tables.render(entries, knownMarks);
  }

  return { element, tables, render };
}
