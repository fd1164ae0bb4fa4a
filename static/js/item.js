// Draws each answer on an item's page, and one inside <details> only when it is opened.

import { drawAnswer } from "./spans/difference.js";

const { answers, ...item } = JSON.parse(document.getElementById("drawn").textContent);

for (const element of document.querySelectorAll("[data-answer]")) {
  const draw = () => drawAnswer(element, { ...item, answer: answers[element.dataset.answer] });
  const details = element.closest("details");
  if (details) details.addEventListener("toggle", draw, { once: true });
  else draw();
}
