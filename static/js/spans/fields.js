// The controls for one mark's attributes and ends.

import { h } from "../dom.js";
import { createButton, joinClassNames, createKeyHint } from "./dom.js";
import * as edits from "./edits.js";
import { MAX_VALUE_BUTTONS, endAcceptsMark } from "./layers.js";
import { getPositionKey, getValues } from "./marks.js";

const MAX_TEXT_LENGTH = 5000;
const MAX_MARK_OPTIONS = 40; // the number of nearest marks listed for a link end or reference

const createField = (tag, name, key, control, { help, note, ...attributes } = {}) =>
  h(tag, { class: "spans-field", ...attributes }, h("span", { class: "spans-name", title: help }, name, createKeyHint(key), note), control);

// `options` are [value, caption].
const createSelect = (name, options, selected, attributes) =>
  h("select", { "data-control": name, ...attributes },
    options.map(([value, caption]) => h("option", { value, selected: selected.includes(value) }, caption)));

const createTextInput = (name, value, oninput) =>
  h("input", { type: "text", dir: "auto", autocomplete: "off", maxlength: MAX_TEXT_LENGTH, "data-control": name, value, oninput });

export function createMarkFields(session, performAction, mark) {
  const getCurrentMark = () => session.marks.get(mark.id); // a text input is not re-rendered while it is edited
  const getControlName = (name) => `${mark.id} ${name}`;
  const competingProposals = [...session.proposals.values()].filter((proposal) => proposal.position === getPositionKey(mark, session.marks));

  function getMarkOptions(accepts, selected) {
    const sortedMarks = [...session.visibleMarks.values()].filter((other) => !other.authors);
    const markIndex = sortedMarks.indexOf(mark);
    const distances = new Map(sortedMarks.map((other, index) => [other, other.id === selected ? 0 : Math.abs(index - markIndex)]));
    const candidates = sortedMarks.filter((other) => other !== mark && accepts(other));
    const nearestMarks = new Set(candidates.toSorted((a, b) => distances.get(a) - distances.get(b)).slice(0, MAX_MARK_OPTIONS));
    return candidates.filter((other) => nearestMarks.has(other)).map((other) => [other.id, `${other.id} ${session.getMarkText(other)}`]);
  }

  function createValueButton(attribute, value) {
    const isSelected = getValues(mark, attribute.name).includes(value.name);
    const voters = competingProposals.filter((proposal) => getValues(proposal, attribute.name).includes(value.name)).flatMap(({ authors }) => authors);
    const tooltipLines = [value.definition, value.example && `“${value.example}”`, voters.length && `Chosen by ${voters.join(", ")}`];
    return createButton(getControlName(`${attribute.name} ${value.name}`), () => performAction(() => edits.toggleValue(session, getCurrentMark(), attribute, value.name)), {
      class: joinClassNames("spans-chip", isSelected && mark.unconfirmed.includes(attribute.name) && "is-default"),
      "aria-pressed": String(isSelected),
      "aria-keyshortcuts": value.key,
      title: tooltipLines.filter(Boolean).join("\n") || undefined,
    }, value.name, voters.length > 0 && h("b", {}, `×${voters.length}`), createKeyHint(value.key));
  }

  function createAttributeField(attribute) {
    const { name, key, values, help, multiple, required, reference } = attribute;
    const selected = getValues(mark, name);
    const state = mark.unconfirmed.includes(name) ? "default" : required && !selected.length && values.length > 0 && "needed";
    // Keyboard and touch users cannot open a tooltip, so the selected value's definition is shown inline.
    const definition = !multiple && values.find((value) => value.name === selected[0])?.definition;
    const fieldOptions = { help, note: [state && h("i", {}, state), definition && h("span", { class: "spans-meaning", dir: "auto" }, definition)] };
    const setAttributeValue = (value, undoGroup) => performAction(() => edits.setValue(session, getCurrentMark(), name, value, undoGroup));
    if (values.length && values.length <= MAX_VALUE_BUTTONS) {
      const valueButtons = h("div", { class: "spans-buttons" }, values.map((value) => createValueButton(attribute, value)));
      return createField("div", name, undefined, valueButtons, { ...fieldOptions, role: "group", "aria-label": name });
    }
    if (!values.length && !reference) {
      return createField("label", name, key, createTextInput(getControlName(name), selected.join(", "), ({ target }) => setAttributeValue(target.value, getControlName(name))), fieldOptions);
    }
    const options = values.length ? values.map((value) => [value.name, value.name]) : getMarkOptions(() => true, selected[0]);
    const onchange = ({ target }) => setAttributeValue(multiple ? Array.from(target.selectedOptions, ({ value }) => value) : target.value);
    const selectOptions = multiple ? options : [["", "—"], ...options];
    return createField("label", name, key, createSelect(getControlName(name), selectOptions, selected, { onchange, multiple, class: "spans-values" }), fieldOptions);
  }

  function createEndField(end) {
    const selected = mark.ends[end.name] ?? "";
    const options = getMarkOptions((other) => other.id === selected || endAcceptsMark(end, other), selected);
    const onchange = ({ target }) => performAction(() => edits.setEnd(session, getCurrentMark(), end.name, target.value));
    const selectOptions = end.required && selected ? options : [["", "—"], ...options];
    return createField("label", end.name, undefined, createSelect(getControlName(`end ${end.name}`), selectOptions, [selected], { onchange }));
  }

  const onWriteInInput = ({ target }) => performAction(() => edits.setWriteIn(session, getCurrentMark(), target.value));
  return [
    mark.layer.attributes.map(createAttributeField),
    edits.acceptsWriteIn(mark) && createField("label", "your own word", undefined, createTextInput(getControlName("write-in"), mark.write_in, onWriteInInput)),
    mark.layer.ends.map(createEndField),
  ];
}
