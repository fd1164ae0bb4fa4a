// The panel of the selected mark, with its attributes and actions, followed by the item-level questions.

import { h } from "../dom.js";
import { createButton, joinClassNames, formatCount, createKeyHint } from "./dom.js";
import * as edits from "./edits.js";
import { createMarkFields } from "./fields.js";
import { getPositionKey, getValues } from "./marks.js";

export function createInspector(session, performAction) {
  const element = h("div", { class: "spans-inspector" });
  const createActionButton = (caption, key, action, className = "quiet") => createButton(caption, () => performAction(action), { class: `small ${className}` }, caption, createKeyHint(key));

  const createPanel = (mark, badge, ...content) =>
    h("div", { class: joinClassNames("spans-panel", mark.layer.colorClass, mark === session.selectedMark && "is-current") },
      h("p", { class: "spans-heading" },
        h("span", { class: "spans-id", title: mark.layer.help }, badge),
        h("bdi", {}, session.getMarkText(mark)),
        mark.layer.kind === "item" && createKeyHint(mark.layer.key)),
      content);

  function createMarkPanel(mark) {
    const span = mark.layer.kind === "span" && mark;
    const isSelectionElsewhere = span === session.lastSelectedSpan && session.cursor.range && !mark.ranges.some((range) => String(range) === String(session.cursor.range));
    const duplicateSpan = () => {
      session.navigateToMark(mark.id);
      edits.applyLayer(session, mark.layer, true);
    };
    return createPanel(mark, mark.layer.kind === "item" ? mark.layer.name : `${mark.layer.name} ${mark.id}`,
      createMarkFields(session, performAction, mark),
      h("div", { class: "spans-buttons" },
        mark.unconfirmed.length > 0 && createActionButton("Confirm", "↵", () => edits.confirmDefaults(session, [mark]), ""),
        mark.layer.kind !== "item" && createActionButton("Delete", "Del", () => edits.removeMark(session, mark)),
        span && !isSelectionElsewhere && createActionButton("Mark twice", undefined, duplicateSpan),
        isSelectionElsewhere && createActionButton("Move here", "=", () => edits.reanchorSpan(session, false)),
        isSelectionElsewhere && mark.layer.discontinuous && createActionButton("Add piece", "+", () => edits.reanchorSpan(session, true))));
  }

  function createProposalPanel(proposal) {
    const values = proposal.layer.attributes.filter(({ name }) => proposal.authors.length && getValues(proposal, name).length);
    const isPositionMarked = proposal.layer.kind === "span" && [...session.marks.values()].some((mark) => getPositionKey(mark, session.marks) === proposal.position);
    return createPanel(proposal, proposal.layer.name,
      h("p", { class: "muted" }, proposal.authors.length ? `Marked by ${proposal.authors.join(", ")}.` : "Suggested by the parser. Take it only if it carries sentiment."),
      values.map(({ name }) => h("p", {}, h("span", { class: "muted" }, `${name}: `), getValues(proposal, name).join(", "))),
      h("div", { class: "spans-buttons" },
        createActionButton("Take", "↵", () => edits.acceptProposal(session, proposal, false), ""),
        isPositionMarked && createActionButton("Take as a second mark", "⇧↵", () => edits.acceptProposal(session, proposal, true)),
        createActionButton("Skip", "Del", () => edits.removeMark(session, proposal))));
  }

  function createEmptyPanel() {
    const getLayersOfKind = (kind) => [...session.layers.values()].filter((layer) => layer.kind === kind).slice(0, 3);
    const createLayerHints = (kind) => getLayersOfKind(kind).map((layer, index) => [index > 0 && " or ", h("b", {}, layer.name), h("kbd", {}, layer.key)]);
    const proposalCount = [...session.visibleMarks.values()].filter(({ authors }) => authors).length;
    return h("div", { class: "spans-panel is-empty" },
      getLayersOfKind("span").length > 0 && h("p", {}, "Select a word, then press ", createLayerHints("span"), "."),
      getLayersOfKind("link").length > 0 && h("p", {}, "Join the spans that you marked last with ", createLayerHints("link"), ", or drag one's label to the other."),
      proposalCount > 0 && h("p", {}, `${formatCount(proposalCount, "dashed mark")} on offer. `, createActionButton("Next mark", "]", () => session.selectAdjacentMark(1), "")));
  }

  function render() {
    // Do not replace a focused text input, or a focused select, which is searched by typing.
    if (element.querySelector("input:focus, .spans-values:focus")) return;
    const { selectedMark, itemMarks } = session;
    const selectionPanel = !selectedMark || itemMarks.includes(selectedMark) ? createEmptyPanel() : (selectedMark.authors ? createProposalPanel : createMarkPanel)(selectedMark);
    element.replaceChildren(...[selectionPanel, ...itemMarks.map(createMarkPanel)].filter((child) => child.hasChildNodes()));
  }

  const focusField = (mark, name) => element.querySelector(`[data-control="${CSS.escape(`${mark.id} ${name}`)}"]`).focus();

  return { element, render, focusField };
}
