// Behaviours that any page asks for with data- attributes; docs/developer/pages.md lists them.

import { h, isTextInput } from "./dom.js";
import { startPolling } from "./live.js";
import "./repeated-input.js";

function delegateEvent(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(element, event);
  });
}

delegateEvent("click", "[data-copy]", async (button) => {
  // Browsers offer the clipboard on HTTPS and loopback only; elsewhere the text is selected instead.
  const isCopied = await navigator.clipboard?.writeText(button.dataset.copy).then(() => true, () => false);
  if (!isCopied) button.parentElement.querySelector("input")?.select();
  button.dataset.caption ??= button.textContent;
  button.textContent = isCopied ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = button.dataset.caption), 2000);
});

delegateEvent("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
delegateEvent("click", "[data-close]", (button) => button.closest("dialog").close());

delegateEvent("change", "form[data-auto-submit]", (form, event) => {
  if (!event.target.matches("[type=search], [type=text]")) form.requestSubmit();
});

delegateEvent("submit", "form", (form, event) => {
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (!question || "asking" in form.dataset) return;
  event.preventDefault();
  form.dataset.asking = "";
  const button = event.submitter;
  const buttonClass = button?.classList.contains("danger") ? "danger" : "primary";
  const dialog = h("dialog", { role: "alertdialog", "aria-labelledby": "confirm-question" },
    h("p", { id: "confirm-question" }, question),
    h("form", { method: "dialog", class: "actions end" },
      h("button", {}, "Cancel"),
      h("button", { class: buttonClass, value: "yes" }, button?.textContent.trim() || "Continue")));
  dialog.addEventListener("close", () => {
    if (dialog.returnValue === "yes") form.requestSubmit(button);
    delete form.dataset.asking;
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
});

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (isTextInput(event.target) || document.querySelector("dialog[open]")) return;
  const control = [...document.querySelectorAll("[data-key]")].find(
    (candidate) => candidate.dataset.key === event.key && candidate.offsetParent,
  );
  if (!control || (event.key === "Enter" && event.target.matches("a, button, summary"))) return;
  event.preventDefault();
  control.focus();
  control.click();
});

// An element that scrolls horizontally must be focusable, but gets no tab stop while its content fits.
const overflowObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
});
document.querySelectorAll(".table-wrap, .prose table").forEach((element) => overflowObserver.observe(element));

for (const currentLink of document.querySelectorAll("nav > [aria-current]")) {
  const navigationBar = currentLink.parentElement;
  navigationBar.scrollLeft = currentLink.offsetLeft - navigationBar.offsetLeft - (navigationBar.clientWidth - currentLink.offsetWidth) / 2;
}

document.querySelectorAll("[data-live]").forEach(startPolling);
