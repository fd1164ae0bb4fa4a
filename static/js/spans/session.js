// The selected mark and the cursor. Keyboard, pointer and button input all change them through this class.

import { Cursor } from "./cursor.js";
import { sortByTextPosition, getRanges, getCoveredText } from "./marks.js";
import { getPendingProposals } from "./proposals.js";

export class EditorSession {
  #selectedId;
  #selectionHistory = []; // ids, the latest first
  #cache;
  proposals = new Map();
  spanCountSinceLink = 0; // spans selected since the last link was created
  statusMessage = ""; // the screen reader announcement for the last action
  errorMessage = ""; // why the last action had no effect

  constructor(layers, passage, editHistory) {
    Object.assign(this, { layers, passage, editHistory, cursor: new Cursor(passage) });
  }

  get marks() {
    return this.editHistory.state.marks;
  }

  #getDerivedState() {
    if (this.#cache?.state !== this.editHistory.state || this.#cache.proposals !== this.proposals) {
      const knownMarks = new Map([...this.marks, ...this.proposals]);
      const pendingProposals = getPendingProposals(this.proposals, this.marks, this.editHistory.state.dismissed);
      const visibleMarks = new Map(sortByTextPosition([...this.marks.values(), ...pendingProposals], knownMarks).map((mark) => [mark.id, mark]));
      this.#cache = { state: this.editHistory.state, proposals: this.proposals, knownMarks, visibleMarks };
    }
    return this.#cache;
  }

  // Marks and all proposals, for looking up a link's ends.
  get knownMarks() {
    return this.#getDerivedState().knownMarks;
  }

  // Marks and pending proposals, in text order.
  get visibleMarks() {
    return this.#getDerivedState().visibleMarks;
  }

  get selectedMark() {
    return this.visibleMarks.get(this.#selectedId);
  }

  get itemMarks() {
    return [...this.marks.values()].filter((mark) => mark.layer.kind === "item");
  }

  get recentMarks() {
    return [...new Set([this.#selectedId, ...this.#selectionHistory])].map((id) => this.marks.get(id)).filter(Boolean);
  }

  get lastSelectedSpan() {
    return this.#selectionHistory.map((id) => this.marks.get(id)).find((mark) => mark?.layer.kind === "span");
  }

  getMarkText(mark) {
    return getCoveredText(mark, this.knownMarks, this.passage);
  }

  describeMark(mark) {
    const proposalPrefix = mark.authors && (mark.authors.length ? `Marked by ${mark.authors.join(", ")}: ` : "Suggested: ");
    return `${proposalPrefix ?? ""}${mark.layer.name} ${this.getMarkText(mark)}. ${Object.values(mark.attributes).join(", ")}`;
  }

  // Selects the mark `id` explicitly, which makes it an end of the next link. Moving the cursor over a mark does not.
  selectMark(id) {
    const mark = this.visibleMarks.get(id);
    if (mark.layer.kind === "span" && id !== this.#selectionHistory[0]) this.spanCountSinceLink++;
    this.#selectedId = id;
    this.#selectionHistory = [id, ...this.#selectionHistory.filter((other) => other !== id)];
    this.statusMessage = this.describeMark(mark);
  }

  navigateToMark(id) {
    this.selectMark(id);
    this.cursor.selectRange(getRanges(this.selectedMark, this.knownMarks)[0]);
  }

  // Returns the spans that cover the range, shortest first, then their links.
  #findMarksCovering([start, end] = [0, 0]) {
    const coversRange = (mark) => getRanges(mark, this.knownMarks).some(([from, to]) => from <= start && end <= to && start < end);
    const computeSortKey = (mark) => (mark.authors ? 2e7 : 0) + (mark.ranges.length ? mark.ranges.at(-1)[1] - mark.ranges[0][0] : 1e7);
    return [...this.visibleMarks.values()].filter(coversRange).sort((a, b) => computeSortKey(a) - computeSortKey(b));
  }

  // Returns the shortest span that covers `range` and is not a proposal.
  findSpanCovering(range) {
    return this.#findMarksCovering(range).find((mark) => !mark.authors && mark.layer.kind === "span");
  }

  selectMarkAtCursor(isExplicit) {
    const [mark] = this.#findMarksCovering(this.cursor.range);
    this.#selectedId = mark?.id ?? this.#selectionHistory[0];
    if (mark && isExplicit) this.selectMark(mark.id);
    this.statusMessage = mark ? this.describeMark(mark) : this.passage.getText(this.cursor.range ? [this.cursor.range] : []);
  }

  cycleMarksAtCursor() {
    const marks = this.#findMarksCovering(this.cursor.range);
    if (marks.length) this.selectMark(marks[(marks.indexOf(this.selectedMark) + 1) % marks.length].id);
  }

  selectAdjacentMark(direction) {
    const marks = [...this.visibleMarks.values()];
    const index = marks.indexOf(this.selectedMark);
    const nextMark = marks.at((index < 0 ? Math.min(direction, 0) : index + direction) % marks.length);
    if (nextMark) this.navigateToMark(nextMark.id);
  }

  clearSelection() {
    this.cursor.clear();
    this.#selectedId = undefined;
    this.#selectionHistory = [];
    this.spanCountSinceLink = 0;
    this.statusMessage = "Nothing selected";
  }
}
