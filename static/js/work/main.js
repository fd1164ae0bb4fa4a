// The annotator's page: decides which screen comes next. Every step is saved first, so a reload resumes it.

import { h, isTextInput } from "../dom.js";
import { post } from "../http.js";
import { blockRepeatedEnter } from "../repeated-input.js";
import { postWithRetry } from "./connection.js";
import { openHit } from "./hit.js";
import { announce } from "./components.js";
import { createEndingScreen, createGuidelinesScreen, createInterruptionScreen, createMissesScreen, createWaitingScreen } from "./screens.js";
import { showWorkerStatus, formatWorkSummary } from "./worker-status.js";
import { LocalStore } from "./store.js";

const config = JSON.parse(document.getElementById("work-config").textContent);
const sheets = await import(config.hasSpans ? "./span-sheet.js" : "./label-sheet.js");
const screenContainer = document.getElementById("work");
const dialog = document.getElementById("guidelines-dialog");
const guidelines = document.getElementById("guidelines");
const breakButton = document.getElementById("take-break");
const noticesElement = document.getElementById("notices");
const store = new LocalStore(config.storageKey, suspendForOtherTab);
let screen;
let pollTimer;

function showScreen(state, nextScreen) {
  clearTimeout(pollTimer);
  screen?.destroy?.();
  screen = nextScreen;
  if (state !== "guidelines") dialog.append(guidelines);
  screenContainer.replaceChildren(nextScreen.element);
  setState(state);
  scrollTo(0, 0);
  nextScreen.start();
  drawNotices();
}

// Adds notices about the outcome of the worker's input. They stay until dismissed or until another HIT is submitted.
function addNotices(...texts) {
  store.save({ notices: [...new Set([...(store.state.notices ?? []), ...texts.filter(Boolean)])] });
  drawNotices();
}

function drawNotices() {
  const texts = store.state.notices ?? [];
  noticesElement.hidden = !texts.length;
  noticesElement.firstElementChild.replaceChildren(...texts.map((text) => h("p", {}, text)));
}

function setState(state) {
  screenContainer.dataset.state = state;
  screenContainer.inert = state === "sending";
  breakButton.disabled = state !== "working";
}

const getReadGuidelinesVersion = () => Math.max(store.state.read ?? 0, config.versionRead);

function resumeWork() {
  const { unsent, misses } = store.state;
  if (unsent) return submitHit(unsent);
  if (misses?.length) return showMisses();
  if (getReadGuidelinesVersion() >= config.version) return requestNextHit();
  const onRead = () => (store.save({ read: config.version }), requestNextHit());
  showScreen("guidelines", createGuidelinesScreen({ config, content: guidelines, changed: getReadGuidelinesVersion() > 0, onRead }));
}

// Resolves to the response, or to undefined if the request was rejected or another tab became active meanwhile.
async function requestWork(url, body, onValidationError) {
  const requestingScreen = screen;
  try {
    const response = await postWithRetry(url, body);
    if (screen !== requestingScreen) return;
    showWorkerStatus(response);
    return response;
  } catch (error) {
    if (!error.status) throw error;
    if (screen !== requestingScreen) return;
    if (error.status === 400 && onValidationError) return onValidationError(error.message);
    const isSignedOut = [401, 403].includes(error.status);
    const message = isSignedOut ? "You have been signed out. Your answers are kept in this browser until you are back." : error.message;
    showScreen("refused", createInterruptionScreen("Work cannot go on here", message, "Reload", () => location.reload()));
  }
}

async function requestNextHit() {
  if (screenContainer.dataset.state === "sending") return;
  if (screenContainer.dataset.state !== "waiting") setState("sending");
  const { hit, touched } = store.state;
  const response = await requestWork(config.nextUrl, touched ? { unfinished: hit.token } : {});
  if (!response) return;
  // The lease of a partly answered HIT may have expired, but the server usually still accepts it and pays for it.
  if (response.unfinished?.accepted) return showLateHit(hit);
  if (response.unfinished) discardHit(`Your answers to the unfinished HIT could not be submitted. ${response.unfinished.reason}`);
  handleWorkResponse(response);
}

function showLateHit(hit) {
  showHit({ ...hit, min_seconds: 0 }, { isLate: true });
  screen.showWarning("This HIT expired while you were away. Your answers are kept: finish it, and it is still stored and paid. ",
    createDiscardButton("Discard it"));
}

function createDiscardButton(caption) {
  const onclick = () => (discardHit("You discarded an unfinished HIT, so its answers were not submitted."), requestNextHit());
  return h("button", { class: "small", "data-single-action": true, onclick }, caption);
}

function discardHit(notice) {
  store.save({ touched: false });
  addNotices(notice);
}

async function submitHit(submission) {
  store.save({ unsent: submission });
  setState("sending");
  const response = await requestWork(config.submitUrl, submission, (message) => {
    store.save({ unsent: null });
    showHit({ ...store.state.hit, min_seconds: 0 });
    screen.showWarning(message, " ", createDiscardButton("Discard it and fetch my current HIT"));
  });
  if (!response) return;
  const afterTest = ["quiz", "check"].includes(store.state.hit.kind);
  store.save({ afterTest, unsent: null, hit: null, entries: null, touched: false, misses: response.misses, notices: response.notices });
  announce(`HIT ${response.worker.hits} sent.`);
  // After the worker has read the feedback or guidelines, the HIT in `response` may be stale, so it is requested again.
  if (response.misses.length || getReadGuidelinesVersion() < config.version) resumeWork();
  else handleWorkResponse(response);
  blockRepeatedEnter();
}

function handleWorkResponse(response) {
  if (response.state === "ended") return showScreen("ended", createEndingScreen(config, response, formatWorkSummary(response.worker)));
  if (response.state === "waiting") {
    if (screen?.reason !== response.reason) showScreen("waiting", { ...createWaitingScreen(config, response), reason: response.reason });
    pollTimer = setTimeout(requestNextHit, 1000 * response.retry_seconds);
    return;
  }
  // The labels may have changed with the guidelines, and a reload fetches both.
  if (response.hit.guidelines_version > config.version) return location.reload();
  showHit(response.hit);
}

function showHit(hit, { isLate = false } = {}) {
  if (store.state.hit?.token !== hit.token) store.save({ hit, entries: hit.items.map(() => ({})), touched: false });
  const { entries, afterTest } = store.state;
  const onChange = () => store.save({ entries, touched: true });
  showScreen("working", openHit({ config, sheets, hit, isLate, afterTest, entries, onChange, onSubmit: submitHit }));
}

function showMisses() {
  const { misses } = store.state;
  const onRead = (notice) => (store.save({ misses: null }), addNotices(notice), resumeWork(), blockRepeatedEnter());
  showScreen("missed", createMissesScreen({ config, sheets, misses, onSent: () => store.save({ misses }), onRead }));
}

function suspendForOtherTab() {
  if (screenContainer.dataset.state === "elsewhere") return;
  const message = "Everything that you did there is kept, and you can carry on in either tab.";
  showScreen("elsewhere", createInterruptionScreen("This study is open in another tab", message, "Continue here", () => (store.reload(), resumeWork())));
}

function takeBreak() {
  // If this request fails, the lease expires at its normal time.
  post(config.leaveUrl).catch(() => {});
  showScreen("resting", createInterruptionScreen("On a break", "Your answers are kept. Come back whenever you like.", "Carry on", resumeWork));
}

function openGuidelines() {
  if (screenContainer.dataset.state !== "guidelines") dialog.showModal();
}

noticesElement.querySelector("button").addEventListener("click", () => (store.save({ notices: [] }), drawNotices(), screen?.focus()));
breakButton.addEventListener("click", takeBreak);
document.getElementById("open-guidelines").addEventListener("click", openGuidelines);
dialog.addEventListener("close", () => screen?.focus());
dialog.addEventListener("click", (event) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const { clientX: x, clientY: y } = event;
  if (event.target === dialog && (x < left || x > right || y < top || y > bottom)) dialog.close();
});

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented) return;
  if (event.key === "?" && !isTextInput(event.target)) {
    event.preventDefault();
    return dialog.open ? dialog.close() : openGuidelines();
  }
  if (screenContainer.dataset.state === "working" && !document.querySelector("dialog[open]")) screen.onKey(event);
});

addEventListener("beforeunload", (event) => {
  if (!store.isPersistent && store.state.touched) event.preventDefault();
});

resumeWork();
