// Displays one HIT, from its first item until its answers are submitted.

import { h } from "../dom.js";
import { post } from "../http.js";
import { createSendButton } from "./send-button.js";

const RENEWAL_MARGIN_SECONDS = 40;
const INTRODUCTIONS = {
  quiz: ["Quiz", "These items have known answers. Afterwards you will see any that you missed, and why."],
  check: ["Second chance", "Your work does not count just now. These items have known answers: get them right and your work counts again."],
};
const PASSED_INTRODUCTION = ["Passed", "Well done. From here on, your answers go into the corpus."];

export function openHit({ config, sheets, hit, isLate, afterTest, entries, onChange, onSubmit }) {
  const warningElement = h("p", { class: "alert warn work-complaint", role: "alert", hidden: true });
  const showWarning = (...content) => {
    warningElement.replaceChildren(...content);
    warningElement.hidden = !content.length;
  };
  const button = createSendButton({ minSeconds: hit.min_seconds, onClick: () => sheet.advance(), showWarning });
  let hasActivity = false;
  let renewalTimer;

  const sheet = sheets.createSheet({
    config, entries, button,
    items: hit.items,
    onChange() {
      hasActivity = true;
      showWarning();
      onChange();
    },
    onSubmit() {
      if (button.getSecondsLeft()) return showWarning("This study asks you to take a little longer over each HIT. Read it once more.");
      const notes = entries.map((entry, index) => [index, entry.note?.trim()]).filter(([, note]) => note);
      onSubmit({ hit: hit.token, ...sheet.getAnswers(), notes: Object.fromEntries(notes) });
    },
  });

  // Requesting the HIT again shortly before it expires renews the lease. An idle HIT is left to expire.
  function scheduleRenewal(seconds) {
    renewalTimer = setTimeout(async () => {
      const response = hasActivity && (await post(config.nextUrl, { unfinished: hit.token }).catch(() => null));
      hasActivity = false;
      if (response?.hit?.token === hit.token && element.isConnected) scheduleRenewal(response.hit.expires_in);
    }, 1000 * Math.max(seconds - RENEWAL_MARGIN_SECONDS, seconds / 2));
  }
  if (!isLate) scheduleRenewal(hit.expires_in);

  const [title, explanation] = INTRODUCTIONS[hit.kind] ?? (afterTest ? PASSED_INTRODUCTION : []);
  const element = h("div", { class: "stack" },
    title && h("p", { class: "work-intro" }, h("span", { class: "badge gold" }, title), " ", explanation),
    warningElement,
    sheet.element);
  return {
    ...sheet,
    element,
    showWarning,
    destroy() {
      clearTimeout(renewalTimer);
      sheet.destroy();
    },
  };
}
