// The model page's text input: each clause of the typed text is underlined with its label and confidence.

import { h } from "./dom.js";
import { HttpError, post } from "./http.js";

const DEBOUNCE_MS = 350;
const LOADING_NOTICE_DELAY_MS = 1000;
const COLOR_COUNT = 10;
const WORD_JOINER = "\u2060"; // keeps a label on the line of its clause's last word

const form = document.getElementById("try");
const [textInput, status, result] = ["text", "status", "result"].map((part) => document.getElementById(`try-${part}`));
const palette = JSON.parse(document.getElementById("palette").textContent);
const hint = status.textContent;

const getColorClass = ({ label }) => `color-${Math.max(palette.indexOf(label), 0) % COLOR_COUNT}`;
const formatConfidence = ({ confidence }) => (confidence > 0.99 ? ">99%" : `${Math.round(confidence * 100)}%`);
const renderPrediction = (prediction) => [h("span", { class: `label ${getColorClass(prediction)}` }, prediction.label), ` ${formatConfidence(prediction)}`];

function renderClauses(sentence) {
  const characters = Array.from(sentence.text); // ranges count code points
  const segments = sentence.clauses
    .flatMap((clause) => clause.ranges.map((range) => ({ clause, range })))
    .sort((first, second) => first.range[0] - second.range[0]);
  let offset = 0;
  const nodes = segments.map(({ clause, range }) => {
    const precedingText = characters.slice(offset, range[0]).join("");
    offset = range[1];
    const words = h("u", { class: getColorClass(clause), title: clause.label }, characters.slice(...range).join(""));
    const isLast = range === clause.ranges.at(-1);
    return [precedingText, words, isLast && [WORD_JOINER, h("span", { class: "said" }, renderPrediction(clause))]];
  });
  return [nodes, characters.slice(offset).join("")];
}

function renderSentences(sentences) {
  result.replaceChildren(
    ...sentences.map((sentence) =>
      h(
        "li",
        {},
        h("p", { class: "text", dir: "auto" }, renderClauses(sentence)),
        h("p", { class: "small muted" }, "Whole sentence: ", renderPrediction(sentence)),
      ),
    ),
  );
}

let isRequestPending = false;

// Requests are serialized; text that is typed during one is sent next.
async function requestPredictions() {
  if (isRequestPending) return;
  isRequestPending = true;
  const text = textInput.value;
  result.setAttribute("aria-busy", true);
  const loadingTimer = setTimeout(() => (status.textContent = "Loading the model. The first text takes a moment."), LOADING_NOTICE_DELAY_MS);
  let shouldRetry = false;
  try {
    renderSentences(text.trim() ? await post(form.dataset.url, { text }) : []);
    status.textContent = hint;
  } catch (error) {
    shouldRetry = error.name === "TimeoutError"; // the model is still loading
    result.replaceChildren();
    if (!shouldRetry) status.textContent = error instanceof HttpError ? error.message : "The server cannot be reached.";
  }
  clearTimeout(loadingTimer);
  result.setAttribute("aria-busy", false);
  isRequestPending = false;
  if (shouldRetry || textInput.value !== text) requestPredictions();
}

let debounceTimer;
textInput.addEventListener("input", () => {
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(requestPredictions, DEBOUNCE_MS);
});
if (textInput.value) requestPredictions(); // the browser kept it across a reload
