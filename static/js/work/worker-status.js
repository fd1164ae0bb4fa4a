// The worker's statistics in the top bar, and the study's progress bar under it.

const setText = (id, text) => (document.getElementById(id).textContent = text);
const formatCount = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
// Rounds down, so that 69.6% is never displayed as reaching a threshold of 70%.
const formatPercent = (ratio) => `${Math.floor(100 * ratio + 1e-9)}%`;

function formatEarnings({ earned, currency }) {
  return `${Number(earned).toLocaleString("en", { style: "currency", currency, maximumFractionDigits: 4 })}`;
}

export function showWorkerStatus({ state, worker, progress }) {
  setText("hits", worker.hits.toLocaleString("en"));
  setText("trust", formatPercent(worker.trust));
  setText("earned", formatEarnings(worker));
  setText("study-done", formatPercent(progress.total && progress.done / progress.total));
  Object.assign(document.getElementById("study-progress"), { max: progress.total || 1, value: progress.done });
  document.getElementById("news").hidden = !worker.has_news;
  const finishNotice = document.getElementById("may-finish");
  if (finishNotice) finishNotice.hidden = state !== "working" || worker.hits < Number(finishNotice.dataset.after);
  const trustElement = document.getElementById("trust");
  trustElement.parentElement.hidden = worker.trust === null;
  trustElement.className = `toned ${worker.tainted ? "bad" : "good"}`;
  trustElement.title = `Your share of right answers on items whose answer is known. Work counts from ${formatPercent(worker.threshold)}.`;
}

export function formatWorkSummary(worker) {
  const earned = Number(worker.earned) ? ` and earned ${formatEarnings(worker)}` : "";
  return `You judged ${formatCount(worker.judgments, "item")} in ${formatCount(worker.hits, "HIT")}${earned}.`;
}
