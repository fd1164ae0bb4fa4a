// The text selection, from an anchor unit to a head unit. A unit is a word, or a grapheme while snapping is off. It is
// never white space, so a selection needs no trimming.

export class Cursor {
  #passage;
  #anchor;
  #column; // the x coordinate kept during vertical moves, and the unit last reached
  snap = true;
  isExtending = false; // replaces Shift on a touch screen

  constructor(passage) {
    this.#passage = passage;
    this.moveTo(passage.findAdjacentUnit(0, 1, true) ?? passage.findAdjacentUnit(0, 1, false));
  }

  get range() {
    return this.#anchor && [Math.min(this.#anchor[0], this.head[0]), Math.max(this.#anchor[1], this.head[1])];
  }

  moveTo(unit, extend = false) {
    if (!unit) return;
    this.head = unit;
    if (!this.#anchor || !(extend || this.isExtending)) this.#anchor = unit;
  }

  selectRange(range) {
    this.isExtending = false;
    this.moveTo(range);
  }

  clear() {
    this.#anchor = undefined;
    this.isExtending = false;
  }

  toggleSnap() {
    this.snap = !this.snap;
    if (!this.head) return;
    const [paragraph] = this.#passage.getParagraphsInRange(this.head);
    this.selectRange(paragraph?.getUnits(this.snap).find(([, end]) => end > this.head[0]));
  }

  // `key` is an arrow, Home or End. Left and right follow the paragraph's direction.
  move(key, extend) {
    const [paragraph] = this.head ? this.#passage.getParagraphsInRange(this.head) : [];
    if (!paragraph) return;
    const line = paragraph.getLineIndex(this.head);
    const forwardKey = paragraph.isRightToLeft ? "ArrowLeft" : "ArrowRight";
    if (key === "Home" || key === "End") this.moveTo(paragraph.getUnitsOnLine(line, this.snap).at(key === "End" ? -1 : 0), extend);
    else if (key === "ArrowUp" || key === "ArrowDown") this.moveTo(this.#findUnitOnAdjacentLine(paragraph, key === "ArrowUp" ? -1 : 1), extend);
    else this.moveTo(this.#findAdjacentUnit(this.head, key === forwardKey ? 1 : -1) ?? this.head, extend);
  }

  #findAdjacentUnit(unit, direction) {
    return this.#passage.findAdjacentUnit(unit[direction > 0 ? 1 : 0], direction, this.snap);
  }

  #findUnitOnAdjacentLine(paragraph, direction) {
    const [box] = paragraph.getBoxes(this.head);
    if (!box) return undefined;
    const x = this.#column?.unit === this.head ? this.#column.x : (box.left + box.right) / 2;
    for (let unit = this.#findAdjacentUnit(this.head, direction); unit; unit = this.#findAdjacentUnit(unit, direction)) {
      const [unitParagraph] = this.#passage.getParagraphsInRange(unit);
      const line = unitParagraph.getLineIndex(unit);
      if (unitParagraph === paragraph && line === box.line) continue;
      const nearestUnit = unitParagraph.findNearestUnit(line, x, this.snap);
      this.#column = { x, unit: nearestUnit === this.head ? unit : nearestUnit };
      return this.#column.unit;
    }
  }
}
