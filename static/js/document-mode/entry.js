// One item of the document: its text while it is closed, the editor while it is open.

import { h } from "../dom.js";
import { blockRepeatedEnter } from "../repeated-input.js";
import { drawAnswer, drawDifference } from "../spans/difference.js";
import { createEditor } from "../spans/editor.js";
import { convertDraftToAnswer } from "../spans/edit-history.js";
import { createDisputeForm } from "../work/dispute.js";
import { DraftSaver } from "./draft-saver.js";

const formatTimestamp = (timestamp) => new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function createEntry(config, item, number, { onOpen, onDone, onStateChange }) {
  const { scheme, language, checkUrl, suggestUrl } = config;
  const viewOptions = { scheme, language, text: item.text };
  const saver = new DraftSaver(item, config.storageKey, drawState);
  const openButton = h("button", { type: "button", class: "quiet small", onclick: onOpen });
  const [container, alerts] = [h("div"), h("div", { class: "stack" })];
  const saveStatus = h("span", { class: "muted small" });
  const versionSelect = h("select", { "aria-label": "Start again from an earlier version", onchange: restoreVersion });
  const submitButton = h("button", { type: "button", class: "primary", onclick: submit, "data-single-action": true, "aria-keyshortcuts": "Control+Enter" });
  const footer = h("div", { class: "actions end", hidden: true }, saveStatus, versionSelect, submitButton);
  const element = h("li", { id: `item-${item.id}`, onclick: ({ target }) => !isOpen && container.contains(target) && onOpen() },
    openButton, h("div", { class: "stack" }, alerts, container, footer));
  let [isOpen, isSubmitting, elapsedMs, displayedAlert] = [false, false, 0];
  let editor, readOnlyView, openedAt, disputeForm;

  const getLatestAnswer = ({ draft, versions }) => (draft ? convertDraftToAnswer(scheme, draft) : (versions.at(-1)?.answer ?? []));

  function drawBody() {
    for (const part of [editor, readOnlyView]) part?.destroy();
    editor = readOnlyView = undefined;
    const answer = getLatestAnswer(item);
    element.ariaCurrent = isOpen ? "step" : null;
    if (isOpen && !item.final) editor = createEditor(container, { ...viewOptions, answer, draft: item.draft, checkUrl, suggestUrl, onChange: (draft) => saver.updateDraft(draft) });
    else if (isOpen && item.miss) readOnlyView = drawDifference(container, { ...viewOptions, given: answer, right: item.miss.right[0] });
    else if (isOpen || answer.length) readOnlyView = drawAnswer(container, { ...viewOptions, answer });
    else container.replaceChildren(h("p", { class: "text large", lang: language, dir: "auto" }, item.text));
    if (isOpen && item.miss && !disputeForm) {
      disputeForm = createDisputeForm({ config, miss: item.miss });
      footer.before(disputeForm.element);
    }
    drawState();
  }

  function createConflictAlert(conflictingItem) {
    const preview = h("div");
    const createChoiceButton = (caption, keepLocalDraft) => h("button", {
      type: "button",
      onclick() {
        saver.resolveConflict(keepLocalDraft);
        drawBody();
        focus();
      },
    }, caption);
    queueMicrotask(() => drawAnswer(preview, { ...viewOptions, answer: getLatestAnswer(conflictingItem) }));
    return h("div", { class: "alert warn", role: "alert" },
      h("p", {}, h("strong", {}, "Another tab has changed this."), " Nothing from this tab was saved over it. It now has:"),
      preview,
      h("div", { class: "actions" }, createChoiceButton("Use the other tab's marks", false), !conflictingItem.final && createChoiceButton("Keep this tab's marks", true)));
  }

  function drawAlert() {
    const gradedMessage = isOpen && item.final && `This one had a known answer, so it is graded and final. ${item.miss ? `Yours differs. ${item.miss.reason}` : ""}`;
    const alertContent = saver.conflictingItem ?? (saver.errorMessage || gradedMessage);
    if (alertContent === displayedAlert) return;
    displayedAlert = alertContent;
    alerts.hidden = !alertContent;
    const severity = saver.errorMessage ? "bad" : "info";
    alerts.replaceChildren(saver.conflictingItem ? createConflictAlert(saver.conflictingItem) : h("div", { class: `alert ${severity}`, role: "alert" }, alertContent));
  }

  function drawState() {
    const versionCount = item.versions.length;
    const state = item.changed ? "draft" : versionCount ? "submitted" : "new";
    element.dataset.state = state;
    openButton.textContent = { draft: `✎ ${number}`, submitted: `✓ ${number}`, new: number }[state];
    openButton.ariaLabel = `Item ${number}, ${state}`;
    footer.hidden = !isOpen;
    const pendingCaption = saver.conflictingItem || saver.errorMessage ? "Not saved" : "Saving…";
    saveStatus.textContent = saver.hasUnsavedChanges ? pendingCaption : { draft: "Draft saved", submitted: `Submitted as version ${versionCount}`, new: "" }[state];
    versionSelect.hidden = !versionCount || item.final;
    if (versionSelect.length !== versionCount + 1) {
      versionSelect.replaceChildren(h("option", {}, "Versions"), ...item.versions.map(({ at: timestamp }, index) => h("option", {}, `${index + 1}: ${formatTimestamp(timestamp)}`)));
    }
    const caption = { draft: versionCount ? "Submit revision" : "Submit", submitted: "Next", new: "Submit" }[state];
    if (submitButton.firstChild?.textContent !== caption) submitButton.replaceChildren(caption, h("kbd", { "aria-hidden": "true" }, "Ctrl+Enter"));
    drawAlert();
    onStateChange();
  }

  function restoreVersion() {
    const selectedVersion = item.versions[versionSelect.selectedIndex - 1];
    if (selectedVersion) editor.loadAnswer(selectedVersion.answer);
  }

  async function submit() {
    if (isSubmitting) return;
    if (element.dataset.state === "submitted") return blockRepeatedEnter(), onDone();
    const submittedEditor = editor;
    isSubmitting = true;
    const hasPassed = await submittedEditor.review();
    const seconds = Math.round((elapsedMs + Date.now() - openedAt) / 1000);
    const response = hasPassed && submittedEditor === editor &&
      (await saver.submit({ draft: submittedEditor.getDraft(), answer: submittedEditor.getAnswer(), accepted: submittedEditor.getAcceptedIndexes(), seconds }));
    isSubmitting = false;
    if (hasPassed && !response && isOpen) alerts.scrollIntoView({ block: "nearest" });
    if (!response || !isOpen) return;
    blockRepeatedEnter();
    if (!item.miss) return onDone();
    drawBody();
    focus();
    alerts.scrollIntoView({ block: "nearest" });
  }

  function focus() {
    if (editor) editor.focus();
    else submitButton.focus();
  }

  drawBody();
  return {
    element,
    item,
    saver,
    submit,
    open() {
      [isOpen, openedAt] = [true, Date.now()];
      drawBody();
      element.scrollIntoView({ block: "center" });
      focus();
    },
    close() {
      [isOpen, elapsedMs] = [false, elapsedMs + Date.now() - openedAt];
      saver.flush();
      disputeForm?.sendDraft();
      drawBody();
    },
  };
}
