// Makes a double click, a double tap, a held Enter and a second Enter one action. Nothing is ever delayed.

const REPEAT_WINDOW_MS = 500;
const MAX_DISTANCE_PX = { touch: 30, other: 8 };
// Controls whose click replaces the content under the pointer.
const SINGLE_ACTION = ".work-choices button, .work-send button, [data-key], [data-call], [data-single-action]";
const MODIFIER_KEYS = ["Control", "Meta", "Shift", "Alt"];

let lastClick;
let isRepeatedPress = false;
let enterBlockedUntil = 0;

// Call this when Enter or a click has displayed new content. Any other input ends the block immediately.
export function blockRepeatedEnter() {
  enterBlockedUntil = performance.now() + REPEAT_WINDOW_MS;
}

function discardEvent(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function onPointerDown(event) {
  const distance = lastClick && Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY);
  const maxDistance = MAX_DISTANCE_PX[event.pointerType] ?? MAX_DISTANCE_PX.other;
  isRepeatedPress = Boolean(lastClick) && distance <= maxDistance && event.timeStamp - lastClick.timeStamp < REPEAT_WINDOW_MS;
  if (isRepeatedPress) event.stopImmediatePropagation();
  else enterBlockedUntil = 0;
}

function onMouseEvent(event) {
  if (event.detail === 0) return; // a click by keyboard or by script
  const isSingleAction = event.target.closest?.(SINGLE_ACTION);
  // The click count survives a page load, which `lastClick` does not. Some touch browsers never raise it.
  if (isRepeatedPress || (isSingleAction && event.detail > 1)) discardEvent(event);
  else if (event.type === "click") lastClick = isSingleAction ? event : undefined;
}

function onKeyDown(event) {
  if (event.key !== "Enter") {
    if (!MODIFIER_KEYS.includes(event.key)) enterBlockedUntil = 0;
    return;
  }
  const isLineBreak = event.target.matches?.("textarea") && !event.ctrlKey && !event.metaKey;
  if (!isLineBreak && !event.isComposing && (event.repeat || event.timeStamp < enterBlockedUntil)) discardEvent(event);
}

addEventListener("pointerdown", onPointerDown, { capture: true });
addEventListener("pointerup", (event) => isRepeatedPress && event.stopImmediatePropagation(), { capture: true });
for (const type of ["mousedown", "mouseup", "click", "dblclick"]) addEventListener(type, onMouseEvent, { capture: true });
addEventListener("keydown", onKeyDown, { capture: true });
