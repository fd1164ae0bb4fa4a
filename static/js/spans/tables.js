// One table per layer that has marks, links first. The tables are also the drawing's accessible equivalent.

import { h } from "../dom.js";
import { joinClassNames, scrollPane, syncChildren } from "./dom.js";
import { getValues, getCoveredText } from "./marks.js";

const ROWS_PER_BODY = 12; // the browser skips the layout of off-screen bodies
const MIN_COLUMN_REM = 6.4;
const CHARACTER_REM = 0.6; // the average character width of a wide bold font, at the cells' font size
const CELL_PADDING_REM = 1.2;
const MAX_UNBROKEN_LENGTH = 30; // longer words, such as URLs, may break

// Returns the width in rem at which no word of `texts` has to break.
function computeColumnWidth(texts) {
  const words = [...new Set(texts)].join(" ").split(/\s/);
  const maxLength = words.reduce((length, word) => Math.max(length, word.length), 0);
  return Math.max(MIN_COLUMN_REM, Math.min(maxLength, MAX_UNBROKEN_LENGTH) * CHARACTER_REM + CELL_PADDING_REM);
}

function createCell({ text, className, heading }) {
  const screenReaderSuffix = className === "is-default" && h("span", { class: "visually-hidden" }, " (default)");
  return h("td", { "data-heading": heading }, h("bdi", { class: className }, text), screenReaderSuffix);
}

const createRow = ({ id, className, name, cells }) =>
  h("tr", { class: className, "data-mark": id }, h("th", { scope: "row" }, h("span", { class: "spans-id" }, name)), cells.map(createCell));

function createTable(layer) {
  const textHeadings = { item: [], span: ["words"], link: layer.ends.map(({ name }) => name) }[layer.kind];
  const headings = [layer.name, ...textHeadings, ...layer.attributes.map(({ name }) => name)];
  const head = h("thead", {}, h("tr", {}, headings.map((name) => h("th", { scope: "col" }, name))));
  const wrapperAttributes = { class: `spans-table ${layer.colorClass}`, tabindex: 0, role: "group", "aria-label": `Table: ${layer.name}` };
  const tableElement = h("table", {}, head);
  const element = h("div", wrapperAttributes, tableElement);

  function setColumnWidths(rows) {
    const nameWidth = computeColumnWidth([layer.name, ...rows.map(({ name }) => name)]);
    const widths = headings.slice(1).map((heading, index) => computeColumnWidth([heading, ...rows.map(({ cells }) => cells[index].text)]));
    const firstColumn = `max(var(--first-column), ${nameWidth}rem)`;
    const totalWidth = widths.reduce((sum, width) => sum + width, 0);
    element.style.setProperty("--columns", [firstColumn, ...widths.map((width) => `minmax(${width}rem, 1fr)`)].join(" "));
    element.style.setProperty("--table-width", `calc(${firstColumn} + ${totalWidth}rem)`);
  }

  function renderRows(rows) {
    setColumnWidths(rows);
    const bodyCount = Math.ceil(rows.length / ROWS_PER_BODY);
    while (tableElement.tBodies.length < bodyCount) tableElement.createTBody();
    while (tableElement.tBodies.length > bodyCount) tableElement.lastChild.remove();
    for (const [index, body] of [...tableElement.tBodies].entries()) {
      syncChildren(body, rows.slice(index * ROWS_PER_BODY, (index + 1) * ROWS_PER_BODY), createRow);
    }
  }

  return { element, renderRows };
}

export function createTables(passage, layers) {
  const element = h("div", { class: "spans-tables" });
  const tables = new Map();
  const sortedLayers = [...layers.values()].sort((a, b) => (b.kind === "link") - (a.kind === "link"));

  function describeRow({ mark, states, rowLabel, changes = {} }, knownMarks) {
    const spans = { item: [], span: [mark], link: mark.layer.ends.map(({ name }) => knownMarks.get(mark.ends[name])) }[mark.layer.kind];
    const textCells = spans.map((span, index) => ({
      heading: mark.layer.ends[index]?.name, text: span ? getCoveredText(span, knownMarks, passage) : "—", className: "spans-words",
    }));
    const valueCells = mark.layer.attributes.map(({ name }) => {
      const text = getValues(mark, name).join(", ") || "—";
      if (Object.hasOwn(changes, name)) return { heading: name, text: `${text} (not ${changes[name] || "empty"})`, className: "is-corrected" };
      return { heading: name, text, className: mark.unconfirmed.includes(name) ? "is-default" : undefined };
    });
    return { id: mark.id, className: joinClassNames(...states), name: rowLabel ?? mark.id, cells: [...textCells, ...valueCells] };
  }

  function render(entries, knownMarks) {
    const entriesByLayer = Map.groupBy(entries, ({ mark }) => mark.layer);
    for (const [layer, layerEntries] of entriesByLayer) {
      if (!tables.has(layer.name)) tables.set(layer.name, createTable(layer));
      tables.get(layer.name).renderRows(layerEntries.map((entry) => describeRow(entry, knownMarks)));
    }
    syncChildren(element, sortedLayers.filter((layer) => entriesByLayer.has(layer)).map(({ name }) => name), (name) => tables.get(name).element);
  }

  function scrollToSelectedRow() {
    const selectedRow = element.querySelector("tr.is-current");
    if (!selectedRow) return;
    const { top, bottom, height } = selectedRow.getBoundingClientRect();
    scrollPane(selectedRow.closest(".spans-table"), { top: top - height, bottom }); // clear of the sticky heading
  }

  return { element, render, scrollToSelectedRow };
}
