import { performRequest } from "./actions.js";

const config = JSON.parse(document.getElementById("case").textContent);
const { initializeControls } = await import(config.hasSpans ? "./spans.js" : "./labels.js");

initializeControls(document.getElementById("answering"), document.getElementById("settle"), config, (answer) =>
  performRequest("PUT", config.rulingUrl, { answer, replaces: config.stamp }, `${config.onwardUrl}?ruled=${config.item}`));
document.getElementById("answering").dataset.ready = "";
