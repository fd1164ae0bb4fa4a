// Pointer input: press a word, drag over several, press a label or a table row, or drag a label to link it.

import { createSvgElement } from "./dom.js";
import * as edits from "./edits.js";

const DRAG_THRESHOLD_PX = 10;

export function listenToPointer(session, tables, performAction) {
  const { passage, cursor } = session;
  const textElement = passage.element;
  const dragLine = createSvgElement("path");
  const overlay = createSvgElement("svg", { class: "spans-thread", "aria-hidden": "true" }, dragLine);
  let press;

  const findUnitAtEvent = (event) => passage.findUnitAtPoint(event.clientX, event.clientY, cursor.snap && !event.altKey);
  const beginSelection = () => {
    if (!press.hasBegun) cursor.moveTo(press.unit, press.extendsSelection);
    press.hasBegun = true;
  };
  const endPress = () => {
    press = undefined;
    overlay.remove();
  };

  function updateDragLine({ clientX: x, clientY: y }) {
    const isSpan = session.marks.get(press.id)?.layer.kind === "span";
    if (!overlay.isConnected && isSpan && Math.hypot(x - press.x, y - press.y) > DRAG_THRESHOLD_PX) document.body.append(overlay);
    dragLine.setAttribute("d", `M${press.x} ${press.y}L${x} ${y}`);
  }

  // The pointer is captured, so `event.target` is not the element under it.
  function finishLinkDrag(event) {
    const elementUnderPointer = document.elementFromPoint(event.clientX, event.clientY);
    const labelMark = session.marks.get(elementUnderPointer?.closest("[data-mark]")?.dataset.mark);
    const [from, to] = [session.marks.get(press.id), labelMark ?? (textElement.contains(elementUnderPointer) && session.findSpanCovering(findUnitAtEvent(event)))];
    if (from && to && from !== to) edits.linkSpans(session, from, to);
    else session.navigateToMark(press.id);
  }

  textElement.addEventListener("pointerdown", (event) => {
    const isOnScrollbar = event.target === textElement && event.offsetX >= textElement.clientWidth;
    if (event.button || isOnScrollbar) return;
    const id = event.target.closest("[data-mark]")?.dataset.mark;
    press = { id, unit: findUnitAtEvent(event), extendsSelection: event.shiftKey, x: event.clientX, y: event.clientY };
    textElement.setPointerCapture(event.pointerId);
    // A touch may start a scroll, so it selects nothing until it ends or moves horizontally.
    if (event.pointerType !== "touch" && !press.id) performAction(beginSelection);
  });

  textElement.addEventListener("pointermove", (event) => {
    if (press?.id) return updateDragLine(event);
    const unit = press && findUnitAtEvent(event);
    if (!unit || unit === (press.lastUnit ?? press.unit)) return;
    press.lastUnit = unit;
    performAction(() => {
      beginSelection();
      cursor.moveTo(unit, true);
    });
  });

  textElement.addEventListener("pointerup", (event) => {
    if (!press) return;
    performAction(() => {
      textElement.focus({ preventScroll: true });
      if (press.id) return overlay.isConnected ? finishLinkDrag(event) : session.navigateToMark(press.id);
      beginSelection();
      session.selectMarkAtCursor(!press.lastUnit);
    });
    endPress();
  });

  textElement.addEventListener("pointercancel", endPress);

  tables.element.addEventListener("click", ({ target }) => {
    const id = target.closest("[data-mark]")?.dataset.mark;
    if (!id) return;
    textElement.focus({ preventScroll: true });
    performAction(() => session.navigateToMark(id));
  });
}
