// Corrects clause splits by mouse, touch or keyboard. Each sentence is one tab stop and saves itself.
import { h } from "../dom.js";
import { request } from "../http.js";
import { assignSegment, buildClauses, getClauseNumbers, hasOverlap, getSegments, toggleBoundary, splitIntoWords } from "./segments.js";

const list = document.getElementById("splits");
const ORIGIN_CAPTIONS = { lead: "corrected", file: "from your file", "": "not cut yet" };

class SplitEditor {
  history = [];
  cursor = 0;
  hasUnsavedChanges = false;

  constructor(split, position) {
    Object.assign(this, { split, position, clauses: split.clauses, words: splitIntoWords(split.text, split.clauses) });
    this.wordsElement = h("div", {
      class: "split-words", role: "toolbar", lang: list.dataset.language, dir: "auto",
      "aria-label": `Sentence ${position + 1}`, "aria-describedby": "split-help",
      onkeydown: (event) => this.onKeyDown(event),
    });
    this.status = h("span", { role: "status" }, split.used ? h("span", { class: "badge warn" }, "in use")
      : split.origin in ORIGIN_CAPTIONS && h("span", { class: "badge" }, ORIGIN_CAPTIONS[split.origin]));
    this.undoButton = h("button", { class: "small quiet", hidden: true, onclick: () => this.undo() }, "Undo");
    this.retryButton = h("button", { class: "small", hidden: true, onclick: () => this.save() }, "Save again");
    this.keepButton = h("button", { class: "small quiet", onclick: () => this.setClauses(buildClauses(this.words, this.numbers)) }, "Keep as one clause");
    this.countElement = h("span");
    this.element = h("li", {}, this.wordsElement, h("div", { class: "row small muted" },
      split.name && h("span", {}, `id ${split.name}`), this.countElement, this.status, this.undoButton, this.retryButton, this.keepButton));
    this.draw();
  }

  draw() {
    const hadFocus = this.wordsElement.contains(document.activeElement) || document.activeElement === this.keepButton;
    const clauseCount = this.clauses.length;
    this.numbers = getClauseNumbers(this.words, this.clauses);
    this.buttons = this.words.map((word, index) => h("button", {
      class: "word", tabindex: index === this.cursor ? 0 : -1, "aria-disabled": this.split.used && "true",
      "aria-description": this.numbers[index] ? `clause ${this.numbers[index]}` : "in no clause",
      onfocus: () => this.moveTo(index),
      onclick: () => {
        this.moveTo(index);
        this.changeClauseNumbers(toggleBoundary(this.numbers, index));
      },
    }, word.text));
    this.wordsElement.replaceChildren(...getSegments(this.numbers).flatMap((segment) => [this.drawSegment(segment), " "]));
    this.countElement.textContent = clauseCount ? `${clauseCount} clause${clauseCount > 1 ? "s" : ""}` : "";
    if (hasOverlap(this.clauses)) this.countElement.append(", which overlap: a change here leaves each word in one");
    this.undoButton.hidden = !this.history.length;
    this.keepButton.hidden = clauseCount > 0;
    if (hadFocus) this.buttons[this.cursor]?.focus({ preventScroll: true });
  }

  drawSegment({ first, last, number }) {
    const maxClauseNumber = Math.max(...this.numbers);
    const choices = [...Array.from({ length: maxClauseNumber }, (_, index) => [index + 1, index + 1]), [maxClauseNumber + 1, "+"], [0, "–"]];
    const select = h("select", {
      tabindex: -1, disabled: this.split.used, "aria-label": `Clause of the piece from “${this.words[first].text}”`,
      onchange: () => {
        this.moveTo(first);
        this.changeClauseNumbers(assignSegment(this.numbers, first, Number(select.value)));
      },
    }, choices.map(([value, text]) => h("option", {
      value, selected: value === number, "aria-label": value > maxClauseNumber ? "A new clause" : !value && "No clause",
    }, text)));
    const words = this.buttons.slice(first, last + 1).map((button, index) => [button, this.words[first + index].spaced && first + index < last && " "]);
    const isPunctuationOnly = !this.words.slice(first, last + 1).some((word) => /[\p{L}\p{N}]/u.test(word.text));
    return h("span", { class: number ? `piece color-${(number - 1) % 10}` : `piece outside${isPunctuationOnly ? " marks" : ""}` },
      h("span", { class: "nowrap" }, select, words[0][0]), words[0][1], words.slice(1));
  }

  moveTo(index) {
    this.buttons[this.cursor].tabIndex = -1;
    this.cursor = Math.max(0, Math.min(index, this.words.length - 1));
    this.buttons[this.cursor].tabIndex = 0;
    this.buttons[this.cursor].focus();
  }

  onKeyDown(event) {
    if (event.target.matches("select") || event.ctrlKey || event.metaKey || event.altKey) return;
    const forwardStep = getComputedStyle(this.wordsElement).direction === "rtl" ? -1 : 1;
    const moves = { ArrowRight: this.cursor + forwardStep, ArrowLeft: this.cursor - forwardStep, Home: 0, End: Infinity };
    const neighbours = { ArrowDown: editors[this.position + 1], ArrowUp: editors[this.position - 1] };
    if (event.key in moves) this.moveTo(moves[event.key]);
    else if (event.key in neighbours) neighbours[event.key]?.moveTo(0);
    else if (/^\d$/.test(event.key)) this.changeClauseNumbers(assignSegment(this.numbers, this.cursor, Number(event.key)));
    else if (event.key.toLowerCase() === "u") this.undo();
    else return;
    event.preventDefault();
  }

  changeClauseNumbers(numbers) {
    if (this.split.used || String(numbers) === String(this.numbers)) return;
    if (numbers.some(Boolean)) this.setClauses(buildClauses(this.words, numbers));
    else this.status.textContent = "A sentence needs at least one clause.";
  }

  setClauses(clauses) {
    this.history.push(this.clauses.length ? this.clauses : buildClauses(this.words, this.numbers));
    this.applyClauses(clauses);
  }

  undo() {
    if (this.history.length) this.applyClauses(this.history.pop());
  }

  applyClauses(clauses) {
    this.clauses = clauses;
    this.draw();
    this.save();
  }

  // Requests are serialized, so that a slow response cannot restore an older split.
  async save() {
    this.hasUnsavedChanges = true;
    if (this.isSaving) return;
    this.isSaving = true;
    this.retryButton.hidden = true;
    this.status.replaceChildren("saving…");
    try {
      for (let sentClauses; sentClauses !== this.clauses;) {
        sentClauses = this.clauses;
        await request("PUT", this.split.url, { clauses: sentClauses });
      }
      this.hasUnsavedChanges = false;
      this.status.replaceChildren(h("span", { class: "badge good" }, "saved"));
    } catch (error) {
      const reason = error.status ? error.message : "The server cannot be reached.";
      this.status.replaceChildren(h("span", { class: "toned bad" }, `Not saved. ${reason}`));
      this.retryButton.hidden = false;
    }
    this.isSaving = false;
  }
}

const splits = JSON.parse(document.getElementById("split-data").textContent);
const editors = splits.map((split, position) => new SplitEditor(split, position));
list.append(...editors.map((editor) => editor.element));

window.addEventListener("beforeunload", (event) => {
  if (editors.some((editor) => editor.hasUnsavedChanges)) event.preventDefault();
});
