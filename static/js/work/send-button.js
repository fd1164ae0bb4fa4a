// The one button that moves through a HIT and sends it, with the study's minimum time counted down on it.

import { h } from "../dom.js";
import { createKeyHint } from "./components.js";

export function createSendButton({ minSeconds, onClick, showWarning }) {
  const allowedAt = Date.now() + 1000 * minSeconds;
  const getSecondsLeft = () => Math.max(0, Math.ceil((allowedAt - Date.now()) / 1000));
  const element = h("button", { type: "button", onclick: onClick });
  let timer;

  function update({ isReady, caption, keys = "Enter" }) {
    clearTimeout(timer);
    const waitSeconds = isReady && getSecondsLeft();
    if (waitSeconds) timer = setTimeout(() => update({ isReady, caption, keys }), 250);
    element.className = isReady && !waitSeconds ? "primary" : "";
    const text = waitSeconds ? `Send in ${waitSeconds} s` : isReady ? "Send" : caption;
    if (element.firstChild?.data !== text) element.replaceChildren(text, createKeyHint(keys));
  }

  return { element, update, getSecondsLeft, showWarning };
}
