// Requests the scheme's rule checks from the server, DEBOUNCE_MS after the last change to the marks.

import { post } from "../http.js";
import { getAnsweredMarks, getPositionKey, toAnswer } from "./marks.js";

const DEBOUNCE_MS = 200;
const TIMEOUT_MS = 5000;

export class RuleChecker {
  #postAnswer;
  #onResult;
  #timer;
  #latestRequest = {};
  notes = [];
  unavailableReason = ""; // why some or all checks do not run

  constructor(url, text, language, onResult) {
    this.#postAnswer = url && ((answer) => post(url, { text, language, answer }));
    this.#onResult = onResult;
  }

  scheduleCheck(marks) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.runCheck(marks), DEBOUNCE_MS);
  }

  // Requests are serialized, so a slow server receives the latest `marks` and not every intermediate state.
  runCheck(marks) {
    clearTimeout(this.#timer);
    if (this.#postAnswer && this.#latestRequest.marks !== marks) this.#latestRequest = { marks, done: this.#requestNotes(marks, this.#latestRequest.done) };
    return this.#latestRequest.done;
  }

  // Warnings are advisory, so a submission waits at most TIMEOUT_MS for them.
  waitForCheck(marks) {
    return Promise.race([this.runCheck(marks), new Promise((resolve) => setTimeout(resolve, TIMEOUT_MS))]);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#latestRequest = {};
  }

  async #requestNotes(marks, previousRequest) {
    await previousRequest;
    if (this.#latestRequest.marks !== marks) return;
    const fallbackResponse = { notes: [], off: "The checks did not answer. You can go on without them." };
    const { notes, off: unavailableReason } = await this.#postAnswer(toAnswer(marks)).catch(() => fallbackResponse);
    if (this.#latestRequest.marks !== marks) return;
    const sentMarks = getAnsweredMarks(marks);
    this.unavailableReason = unavailableReason;
    this.notes = notes.map(({ marks: indexes = [], ranges = [], ...note }) => ({
      ...note,
      ranges,
      ids: indexes.map((index) => sentMarks[index].id),
      // The key identifies a dismissed note by rule and text position, so it survives renumbering of the marks.
      key: JSON.stringify([note.rule, note.fix, ranges, indexes.map((index) => getPositionKey(sentMarks[index], marks))]),
    }));
    this.#onResult();
  }
}
