// What the annotator sees between HITs.

import { h } from "../dom.js";
import { createMissCard } from "./dispute.js";
import { createKeyHint } from "./components.js";

function createScreen(classes, title, ...content) {
  const heading = h("h2", { tabindex: -1, id: "screen-title" }, title);
  const element = h("section", { class: `work-screen ${classes}`, "aria-labelledby": "screen-title" }, heading, content);
  const focus = () => heading.focus({ preventScroll: true });
  return { element, focus, start: focus };
}

const createContinueButton = (caption, onclick) =>
  h("div", { class: "work-go-on" }, h("button", { class: "primary large", "data-key": "Enter", onclick }, caption, createKeyHint("Enter")));

const createProfileLink = (config) => h("a", { href: config.profileUrl }, "your own page");
const createMissesLink = (config) => h("a", { href: config.missesUrl }, "review and contest your missed answers");
const createMissesHint = (config, { reason, worker }) =>
  ["held", "stopped", "no_gold"].includes(reason) && worker.trust !== null && worker.trust < 1 &&
  h("p", {}, "If you think that a known answer is wrong, you can ", createMissesLink(config), ".");

const CODE_CAPTIONS = { completed: "Your completion code", screened_out: "Your screen-out code", no_work: "Your code for a study without work" };

export function createGuidelinesScreen({ config, content, changed: hasChanged, onRead }) {
  return createScreen("",
    hasChanged ? "The guidelines have changed" : "Before you start",
    h("p", { class: "lede" }, hasChanged ? "Please read them again. Your answers so far are kept." : "Read the guidelines once. They stay one key away while you work."),
    !hasChanged && h("p", {}, "The work comes in HITs. A HIT (Human Intelligence Task) is a small batch of items that you answer and send together."),
    !hasChanged && config.hasPersonalLink && h("p", { class: "alert gold" },
      "You have no password. To come back from another browser, keep the personal link on ", createProfileLink(config), "."),
    h("div", { class: "card" }, content),
    createContinueButton(hasChanged ? "Continue" : "Start", onRead));
}

export function createMissesScreen({ config, sheets, misses, onSent, onRead }) {
  const cards = misses.map((miss) => createMissCard({ config, sheets, miss, onSent }));
  let isLeaving = false;
  let hasFailed = false;

  // A contest that was typed is sent. If that fails, the worker is told once, and its text stays in the browser.
  async function leaveScreen() {
    if (isLeaving) return;
    isLeaving = true;
    const results = await Promise.all(cards.map((card) => card.sendDraft()));
    isLeaving = false;
    if (!screen.element.isConnected) return;
    if (results.includes("failed") && !hasFailed) hasFailed = true;
    else if (results.includes("failed")) onRead("Your contest was not sent. Its text is kept under Missed answers.");
    else onRead(results.includes("sent") && "Your contest was sent to the lead.");
  }

  const screen = createScreen(config.hasSpans ? "wide" : "",
    misses.length > 1 ? `${misses.length} answers differed from the known ones` : "One answer differed from the known one",
    cards.map((card) => card.element),
    h("p", { class: "muted small" }, "You can also do this later: ", createMissesLink(config), "."),
    createContinueButton("Continue", leaveScreen));
  return {
    ...screen,
    start() {
      cards.forEach((card) => card.draw());
      screen.focus();
    },
  };
}

export function createWaitingScreen(config, response) {
  return createScreen("card notice",
    "Nothing to do just now",
    h("p", { class: "lede" }, response.message),
    h("progress", { "aria-label": "Waiting for work" }),
    createMissesHint(config, response),
    response.reason === "held" && config.ownWorkerUrl && h("p", {}, "You lead this study, so you can ", h("a", { href: config.ownWorkerUrl }, "reinstate yourself"), "."),
    config.fromPlatform && h("p", {}, "You need not wait: you can finish and take your code on ", createProfileLink(config), "."),
    !config.fromPlatform && config.hasPersonalLink && h("p", {}, "Or come back later, by the personal link on ", createProfileLink(config), "."));
}

export function createEndingScreen(config, response, summary) {
  const { kind, code, url } = response.exit ?? {};
  return createScreen("card notice",
    response.reason === "stopped" ? "Your part in this study has ended" : "That is all",
    h("p", { class: "lede" }, response.message),
    response.worker.hits > 0 && h("p", {}, summary),
    createMissesHint(config, response),
    code && h("div", { class: "field" },
      h("label", { for: "completion-code" }, CODE_CAPTIONS[kind] ?? "Your code"),
      h("div", { class: "copy-field" },
        h("input", { id: "completion-code", readonly: true, value: code }),
        h("button", { type: "button", "data-copy": code, "aria-live": "polite" }, "Copy"))),
    url && h("p", {}, h("a", { class: "button primary large", href: url }, "Finish on your platform")),
    !code && h("p", {}, h("a", { class: "button", href: config.pilotUrl || "/" }, config.pilotUrl ? "Back to the pilot" : "Back to your projects")));
}

export function createInterruptionScreen(title, message, caption, onclick) {
  return createScreen("card notice", title, h("p", { class: "lede" }, message), h("p", {}, h("button", { class: "primary", "data-single-action": true, onclick }, caption)));
}
