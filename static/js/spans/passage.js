// The text of an item on the page, as paragraphs.

import { h } from "../dom.js";
import { scrollPane } from "./dom.js";
import { Paragraph } from "./paragraph.js";
import { findFirstIndex } from "./words.js";

export class Passage {
  #characters;
  #observer;
  paragraphs = [];

  constructor(text, language) {
    this.#characters = [...text];
    let start = 0;
    for (const [, breaks, line] of text.matchAll(/([\r\n]*)([^\r\n]+)/g)) {
      this.paragraphs.push(new Paragraph(line, start + breaks.length));
      start = this.paragraphs.at(-1).end;
    }
    // The ruler has no height, so a change of line spacing does not trigger its ResizeObserver again.
    this.ruler = h("div");
    this.element = h(
      "div",
      { class: "spans-text", lang: language || undefined, tabindex: 0, role: "group", "aria-label": "Text" },
      this.ruler,
      this.paragraphs.map((paragraph) => paragraph.element),
    );
  }

  // Calls `draw` now, and whenever the line breaks may have changed.
  observeLayout(draw) {
    let width;
    const reflow = () => {
      width = this.ruler.clientWidth;
      const textHeight = 2 * Math.round(0.68 * (parseFloat(getComputedStyle(this.element).fontSize) || 0));
      for (const paragraph of this.paragraphs) paragraph.reflow(textHeight, width);
      draw();
    };
    this.#observer = new ResizeObserver(() => this.ruler.clientWidth !== width && reflow());
    this.#observer.observe(this.ruler);
    if (document.fonts.status === "loading") document.fonts.ready.then(reflow);
    reflow();
  }

  destroy() {
    this.#observer.disconnect();
  }

  getText(ranges) {
    return ranges.map(([start, end]) => this.#characters.slice(start, end).join("")).join(" … ");
  }

  findParagraphIndex(offset) {
    return findFirstIndex(this.paragraphs.length, (index) => this.paragraphs[index].end > offset);
  }

  getParagraphsInRange([start, end]) {
    const endIndex = findFirstIndex(this.paragraphs.length, (index) => this.paragraphs[index].start >= end);
    return this.paragraphs.slice(this.findParagraphIndex(start), endIndex);
  }

  // Returns the unit after (`direction` 1) or before (`direction` -1) `offset`.
  findAdjacentUnit(offset, direction, snap) {
    for (let index = Math.min(this.findParagraphIndex(offset), this.paragraphs.length - 1); this.paragraphs[index]; index += direction) {
      const units = this.paragraphs[index].getUnits(snap);
      const unit = direction > 0
        ? units[findFirstIndex(units.length, (index) => units[index][0] >= offset)]
        : units[findFirstIndex(units.length, (index) => units[index][1] > offset) - 1];
      if (unit) return unit;
    }
  }

  findUnitAtPoint(x, y, snap) {
    const getParagraphBounds = (index) => this.paragraphs[index].element.getBoundingClientRect();
    const index = findFirstIndex(this.paragraphs.length - 1, (index) => getParagraphBounds(index).bottom > y);
    const paragraph = this.paragraphs[index];
    if (!paragraph) return undefined;
    const { left, top, height } = getParagraphBounds(index);
    const line = Math.floor(Math.min(Math.max(y - top, 0), height - 1) / paragraph.lineHeight);
    return paragraph.findNearestUnit(line, x - left, snap);
  }

  // Returns the viewport coordinates of the first line of `range`, or undefined if no paragraph contains it.
  #getLineBounds(range) {
    const [paragraph] = this.getParagraphsInRange(range);
    if (!paragraph) return undefined;
    const top = paragraph.element.getBoundingClientRect().top + paragraph.getLineIndex(range) * paragraph.lineHeight;
    return { top, bottom: top + paragraph.lineHeight };
  }

  scrollToRange(range) {
    const bounds = this.#getLineBounds(range);
    if (bounds) scrollPane(this.element, bounds);
  }

  // Scrolls the page until the first line of `range` is visible above the root element's scroll-padding-bottom.
  scrollPageToRange(range) {
    const bounds = this.#getLineBounds(range);
    if (!bounds) return;
    const visibleBottom = innerHeight - (parseFloat(getComputedStyle(document.documentElement).scrollPaddingBottom) || 0);
    if (bounds.top < 0) scrollBy(0, bounds.top);
    else if (bounds.bottom > visibleBottom) scrollBy(0, bounds.bottom - visibleBottom);
  }
}
