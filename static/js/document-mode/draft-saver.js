// Saves one item's draft on the server. Requests are serialized, and each names the revision that it is based on.

import { HttpError, request } from "../http.js";

const DEBOUNCE_MS = 400;
const RETRY_MS = 4000;
const TAB_ID = crypto.getRandomValues(new Uint32Array(3)).join("-");
const SIGNED_OUT_MESSAGE = "You have been signed out, so this is not saved yet. Keep this tab open and sign in again in another one: your marks are then saved.";

// Signing in replaces the CSRF token. The new one is taken only from this same worker's page.
async function refreshCsrfToken(storageKey) {
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (JSON.parse(page.getElementById("reading-config")?.textContent ?? "{}").storageKey !== storageKey) return;
  const selector = 'meta[name="csrf-token"]';
  document.querySelector(selector).content = page.querySelector(selector).content;
}

export class DraftSaver {
  #onStateChange;
  #storageKey;
  #isSignedOut = false;
  #timer;
  #queue = Promise.resolve();
  hasUnsavedChanges = false;
  conflictingItem = null; // the item as another tab saved it, until the conflict is resolved
  errorMessage = "";

  constructor(item, storageKey, onStateChange) {
    this.#storageKey = storageKey;
    this.item = item;
    this.#onStateChange = onStateChange;
  }

  updateDraft(draft) {
    Object.assign(this.item, { draft, changed: true });
    this.hasUnsavedChanges = true;
    this.#scheduleFlush(DEBOUNCE_MS);
    this.#onStateChange();
  }

  #scheduleFlush(delayMs) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), delayMs);
  }

  flush() {
    return this.#enqueueTask(() => this.hasUnsavedChanges && this.#sendRequest("PUT", this.item.draftUrl, {}));
  }

  // Resolves to the server's response, or to a falsy value if the answer was not stored.
  submit({ draft, ...fields }) {
    this.item.draft = draft;
    return this.#enqueueTask(() => this.#sendRequest("POST", this.item.answerUrl, fields));
  }

  // With either choice the annotator has seen the other tab's revision, so the next save may be based on it.
  resolveConflict(keepLocalDraft) {
    const localDraft = this.item.draft;
    Object.assign(this.item, this.conflictingItem);
    Object.assign(this, { conflictingItem: null, hasUnsavedChanges: false });
    if (keepLocalDraft) this.updateDraft(localDraft);
    this.#onStateChange();
  }

  #enqueueTask(task) {
    return (this.#queue = this.#queue.then(() => !this.conflictingItem && task()));
  }

  async #sendRequest(method, url, fields) {
    const { draft, revision, versions } = this.item;
    try {
      if (this.#isSignedOut) await refreshCsrfToken(this.#storageKey);
      const response = await request(method, url, { ...fields, draft, revision, tab: TAB_ID, version: versions.length });
      const { draft: _, changed, ...storedFields } = response.item;
      if (storedFields.final) this.item.draft = draft; // what was typed while it was being graded cannot be kept
      this.hasUnsavedChanges = this.item.draft !== draft;
      Object.assign(this.item, storedFields, { changed: changed || this.hasUnsavedChanges });
      this.errorMessage = "";
      this.#isSignedOut = false;
      return response;
    } catch (error) {
      const isClientError = error instanceof HttpError && error.status < 500;
      if (isClientError) this.#isSignedOut = error.isSignedOut;
      if (isClientError && error.status === 409) [this.conflictingItem, this.errorMessage] = [error.data.item, ""];
      else if (error.isSignedOut) this.errorMessage = SIGNED_OUT_MESSAGE;
      else if (isClientError) this.errorMessage = error.message;
      else if (method === "POST") this.errorMessage = "No connection, so this was not submitted. Keep the tab open and try again.";
      else this.errorMessage = "No connection. Keep this tab open, and your work will be saved when it returns.";
      if (!isClientError || error.isSignedOut) this.#scheduleFlush(RETRY_MS);
    } finally {
      this.#onStateChange();
    }
  }
}
