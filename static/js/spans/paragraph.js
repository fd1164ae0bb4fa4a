// One paragraph on the page, and where its characters lie. The text stays one untouched text node, so the
// browser joins Arabic letters and orders mixed directions itself; marks are drawn behind it.

import { h } from "../dom.js";
import { createSvgElement } from "./dom.js";
import { findFirstIndex, getGraphemeRanges, getWordRanges } from "./words.js";

export class Paragraph {
  #text;
  #units = {};
  #utf16Offsets;
  #boxes = new Map();
  #canvas;
  lineSpacing = { above: 0, below: 0 };

  constructor(text, start) {
    this.#text = text;
    this.start = start;
    this.end = start + [...text].length;
    this.lines = h("p", { dir: "auto" }, text);
    this.element = h("div", { class: "spans-paragraph" }, this.lines);
  }

  get canvas() {
    return (this.#canvas ??= this.element.insertBefore(createSvgElement("svg", { "aria-hidden": "true" }), this.lines));
  }

  get isRightToLeft() {
    return this.lines.matches(":dir(rtl)");
  }

  get lineHeight() {
    return this.lineSpacing.above + this.textHeight + this.lineSpacing.below;
  }

  getUnits(snap) {
    return (this.#units[snap] ??= (snap ? getWordRanges : getGraphemeRanges)(this.#text, this.start));
  }

  reflow(textHeight, width) {
    Object.assign(this, { textHeight, width });
    this.#boxes.clear();
    this.#applyLineSpacing();
  }

  // Line spacing only increases, so that lines do not shift back and forth under the pointer.
  reserveLineSpacing(above, below) {
    if (above <= this.lineSpacing.above && below <= this.lineSpacing.below) return;
    this.lineSpacing = { above: Math.max(above, this.lineSpacing.above), below: Math.max(below, this.lineSpacing.below) };
    this.#applyLineSpacing();
  }

  #applyLineSpacing() {
    this.lines.style.lineHeight = `${this.lineHeight}px`;
    this.lines.style.top = `${(this.lineSpacing.above - this.lineSpacing.below) / 2}px`;
  }

  getTextTop(line) {
    return line * this.lineHeight + this.lineSpacing.above;
  }

  // A box stores its line index, not its y coordinate, so the cache stays valid when the line spacing changes.
  getBoxes([start, end]) {
    const key = `${start}-${end}`;
    if (!this.#boxes.has(key)) this.#boxes.set(key, this.#measureBoxes(Math.max(start, this.start), Math.min(end, this.end)));
    return this.#boxes.get(key);
  }

  #measureBoxes(start, end) {
    if (!this.#utf16Offsets) {
      this.#utf16Offsets = [0];
      for (const character of this.#text) this.#utf16Offsets.push(this.#utf16Offsets.at(-1) + character.length);
    }
    const range = new Range();
    range.setStart(this.lines.firstChild, this.#utf16Offsets[start - this.start]);
    range.setEnd(this.lines.firstChild, this.#utf16Offsets[end - this.start]);
    const origin = this.lines.getBoundingClientRect();
    const boxes = [];
    for (const rect of range.getClientRects()) {
      if (!rect.width) continue;
      const line = Math.floor(((rect.top + rect.bottom) / 2 - origin.top) / this.lineHeight);
      const [left, right] = [Math.round(rect.left - origin.left), Math.round(rect.right - origin.left)];
      const lastBox = boxes.at(-1);
      if (lastBox?.line === line && Math.abs(left - lastBox.right) <= 1) lastBox.right = right;
      else boxes.push({ line, left, right });
    }
    return boxes;
  }

  getLineIndex(range) {
    return this.getBoxes(range)[0]?.line ?? 0;
  }

  getUnitsOnLine(line, snap) {
    const units = this.getUnits(snap);
    const findFirstUnitIndex = (targetLine) => findFirstIndex(units.length, (index) => this.getLineIndex(units[index]) >= targetLine);
    // A hyphenated word may begin on the line before.
    return units.slice(Math.max(0, findFirstUnitIndex(line) - 1), findFirstUnitIndex(line + 1))
      .filter((unit) => this.getBoxes(unit).some((box) => box.line === line));
  }

  findNearestUnit(line, x, snap) {
    const computeDistance = (unit) =>
      Math.min(...this.getBoxes(unit).filter((box) => box.line === line).map((box) => Math.max(box.left - x, x - box.right)));
    return this.getUnitsOnLine(line, snap).sort((a, b) => computeDistance(a) - computeDistance(b))[0];
  }
}
