// A missed gold item and its dispute form. Typed text is kept in localStorage until the server has stored it.

import { h } from "../dom.js";
import { post } from "../http.js";
import { LocalStore } from "./store.js";

export function createMissCard({ config, sheets, miss, onSent }) {
  const container = h("div", { class: "stack" });
  const form = createDisputeForm({ config, miss, onSent });
  return {
    element: h("div", { class: "card" }, container, miss.reason && h("p", { class: "alert gold", dir: "auto" }, miss.reason), form.element),
    draw: () => sheets.drawMiss(container, { config, miss }),
    sendDraft: form.sendDraft,
  };
}

export function createDisputeForm({ config, miss, onSent }) {
  const store = new LocalStore(`${config.storageKey}:contest:${miss.judgment}`, () => {});
  const caption = "Why is your answer right?";
  const input = h("textarea", {
    rows: 2, required: true, maxlength: config.noteLength, dir: "auto", "aria-label": caption, placeholder: caption,
    oninput: () => store.save({ draft: input.value }),
  });
  input.value = store.state.draft ?? miss.contest?.text ?? "";
  const hasDraft = () => !details.hidden && input.value.trim() !== "" && input.value.trim() !== miss.contest?.text;
  const status = h("div", { tabindex: -1 });
  const errorElement = h("p", { class: "errorlist", role: "alert" });
  const summary = h("summary", { class: "muted small", onclick: () => setTimeout(() => details.open && input.focus()) });
  const details = h("details", {}, summary,
    h("form", { onsubmit }, input, h("div", { class: "row" }, h("button", { "data-single-action": true }, "Send to the lead"), errorElement)));

  function draw() {
    const { contest: dispute } = miss;
    status.hidden = !dispute;
    details.hidden = Boolean(dispute && !dispute.open);
    details.open = hasDraft();
    summary.textContent = dispute ? "Edit your contest" : "Contest this answer";
    if (!dispute) return;
    const statusText = dispute.open ? "Sent. If the lead agrees with you, your trust is corrected." : `The lead has ${dispute.verdict} your contest.`;
    status.className = `alert ${dispute.open ? "good" : "info"}`;
    status.replaceChildren(h("p", {}, statusText, " ", h("span", { dir: "auto" }, dispute.reply)));
    if (dispute.text) status.append(h("p", {}, "You wrote: ", h("q", { dir: "auto" }, dispute.text)));
  }

  async function sendDispute() {
    const text = input.value.trim();
    try {
      await post(config.contestUrl, { judgment: miss.judgment, text });
    } catch (error) {
      errorElement.textContent = error.status ? error.message : "There is no connection. Your text is kept in this browser; please try again.";
      details.open = true;
      return false;
    }
    errorElement.textContent = "";
    miss.contest = { text, open: true };
    if (!hasDraft()) store.clear();
    draw();
    onSent?.();
    return true;
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (await sendDispute()) status.focus();
  }

  draw();
  return {
    element: h("div", { class: "stack tight" }, status, details),
    // Resolves to "none", "sent" or "failed".
    async sendDraft() {
      if (!hasDraft()) return "none";
      return (await sendDispute()) ? "sent" : "failed";
    },
  };
}
