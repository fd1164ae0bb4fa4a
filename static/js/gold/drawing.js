// Draws the spans of an answer when its <details> is first opened.

import { drawAnswer, drawDifference } from "../spans/difference.js";

const config = JSON.parse(document.getElementById("drawing").textContent);

for (const details of document.querySelectorAll("[data-drawing]")) {
  details.addEventListener("toggle", () => {
    const { text, given: submittedAnswer, right: correctAnswer } = JSON.parse(details.querySelector("script").textContent);
    if (correctAnswer) drawDifference(details.lastElementChild, { ...config, text, given: submittedAnswer, right: correctAnswer });
    else drawAnswer(details.lastElementChild, { ...config, text, answer: submittedAnswer });
  }, { once: true });
}
