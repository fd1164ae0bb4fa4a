// The list of a worker's past misses.

import { createMissCard } from "./dispute.js";

const config = JSON.parse(document.getElementById("misses-config").textContent);
const sheets = await import(config.hasSpans ? "./span-sheet.js" : "./label-sheet.js");

for (const miss of config.misses) {
  const card = createMissCard({ config, sheets, miss });
  document.getElementById("misses").append(card.element);
  card.draw();
}
