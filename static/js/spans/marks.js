// The editor's representation of marks: a Map by id. Unlike in an answer, `layer` is the layer object, a link's ends
// are ids, and `unconfirmed` lists the attributes that still have their defaults. Marks are immutable, so each earlier
// Map is an undo state.

export const MAX_LINK_DEPTH = 3; // links may join links, and in an imported file even themselves

export function generateMarkId(marks, layer) {
  let number = 1;
  while (marks.has(layer.prefix + number)) number++;
  return layer.prefix + number;
}

export const createEmptyMark = (id, layer, fields) =>
  ({ id, layer, ranges: [], ends: {}, attributes: {}, unconfirmed: [], ...fields });

export function applyDefaults(mark) {
  const attributes = { ...mark.attributes };
  for (const { name, default: value, multiple } of mark.layer.attributes) {
    if (value) attributes[name] ??= multiple ? [value] : value;
  }
  return { ...mark, attributes, unconfirmed: Object.keys(attributes) };
}

const mapValues = (object, transform) => Object.fromEntries(Object.entries(object).map(([name, value]) => [name, transform(value)]));

export const mapEnds = (mark, transform) => ({ ...mark, ends: mapValues(mark.ends, transform) });

export function parseAnswer(answer, layers, idPrefix = "") {
  const counts = new Map();
  const ids = [];
  const [importedIds, usedIds] = [new Set(answer.map(({ id }) => id)), new Set()];
  for (let { id, layer } of answer) {
    const { prefix } = layers.get(layer);
    while (!id || usedIds.has(id)) {
      counts.set(prefix, (counts.get(prefix) ?? 0) + 1);
      if (!importedIds.has(prefix + counts.get(prefix))) id = prefix + counts.get(prefix);
    }
    usedIds.add(id);
    ids.push(idPrefix + id);
  }
  return new Map(answer.map(({ layer, id, ...fields }, index) =>
    [ids[index], mapEnds(createEmptyMark(ids[index], layers.get(layer), fields), (end) => ids[end])]));
}

// An item-level layer always has a mark to hold its values, which enters the answer only once it has a value.
export const getAnsweredMarks = (marks) =>
  [...marks.values()].filter((mark) => mark.layer.kind !== "item" || Object.keys(mark.attributes).length);

export function toAnswer(marks) {
  const retainedMarks = getAnsweredMarks(marks);
  const indexes = new Map(retainedMarks.map((mark, index) => [mark.id, index]));
  const includeIds = retainedMarks.some(({ layer }) => layer.attributes.some(({ reference }) => reference));
  return retainedMarks.map(({ id, layer, attributes, ranges, ends, write_in }) => ({
    layer: layer.name,
    attributes,
    ...(ranges.length && { ranges }),
    ...(layer.kind === "link" && { ends: mapValues(ends, (id) => indexes.get(id)) }),
    ...(write_in && { write_in }),
    ...(includeIds && { id }),
  }));
}

export const getEndMarks = (mark, marks) =>
  mark.layer.ends.filter(({ name }) => name in mark.ends).map(({ name }) => marks.get(mark.ends[name]));

export const getRanges = (mark, marks, depth = MAX_LINK_DEPTH) =>
  mark.layer.kind === "link" && depth ? getEndMarks(mark, marks).flatMap((end) => getRanges(end, marks, depth - 1)) : mark.ranges;

export const getValues = (mark, name) => (Object.hasOwn(mark.attributes, name) ? [mark.attributes[name]].flat() : []);

// Returns a key that is equal for marks with the same layer, ranges and ends, whatever their attribute values.
export function getPositionKey(mark, marks, depth = MAX_LINK_DEPTH) {
  const ends = mark.layer.ends.map(({ name }) => depth && name in mark.ends && getPositionKey(marks.get(mark.ends[name]), marks, depth - 1));
  return `${JSON.stringify([mark.layer.name, mark.ranges])}(${mark.layer.undirected ? ends.sort() : ends})`;
}

export const getIdentityKey = (mark, marks) =>
  getPositionKey(mark, marks) + JSON.stringify(mark.layer.attributes.map(({ name }) => getValues(mark, name).sort()));

export function sortByTextPosition(unsortedMarks, marks) {
  const starts = new Map(unsortedMarks.map((mark) => {
    const rangeStarts = getRanges(mark, marks).map(([start]) => start);
    return [mark, mark.ranges[0]?.[0] ?? Math.max(-1, ...rangeStarts)];
  }));
  const isLink = (mark) => mark.layer.kind === "link";
  return unsortedMarks.toSorted((a, b) => starts.get(a) - starts.get(b) || isLink(a) - isLink(b));
}

export const getMissingAttributes = (mark) =>
  mark.layer.attributes.filter(({ name, required }) => required && !getValues(mark, name).length);

// Returns `marks` without the mark `id` and the links that depend on it. Deleting a link keeps its spans.
export function deleteMark(marks, id) {
  const deletedIds = new Set([id]);
  for (const deletedId of deletedIds) {
    for (const mark of marks.values()) if (Object.values(mark.ends).includes(deletedId)) deletedIds.add(mark.id);
  }
  const retainedMarks = [...marks.values()].filter((mark) => !deletedIds.has(mark.id));
  return new Map(retainedMarks.map((mark) => [mark.id, removeReferences(mark, deletedIds)]));
}

function removeReferences(mark, deletedIds) {
  const isDangling = ([name, value]) => deletedIds.has(value) && mark.layer.attributes.some((other) => other.name === name && other.reference);
  const entries = Object.entries(mark.attributes);
  return entries.some(isDangling) ? { ...mark, attributes: Object.fromEntries(entries.filter((entry) => !isDangling(entry))) } : mark;
}

// Returns another link with the same layer and ends as `link`, which the server would reject.
export function findDuplicateLink(link, marks) {
  const getEndsKey = ({ ends }) => String(link.layer.undirected ? Object.values(ends).sort() : link.layer.ends.map(({ name }) => ends[name]));
  return [...marks.values()].find((other) => other.id !== link.id && other.layer === link.layer && getEndsKey(other) === getEndsKey(link));
}

export function mergeRanges(ranges) {
  const merged = [];
  for (const [start, end] of ranges.toSorted((a, b) => a[0] - b[0])) {
    if (merged.length && start <= merged.at(-1)[1]) merged.at(-1)[1] = Math.max(end, merged.at(-1)[1]);
    else merged.push([start, end]);
  }
  return merged;
}

export function getCoveredText(mark, marks, passage, depth = MAX_LINK_DEPTH) {
  if (mark.layer.kind === "item") return "the whole text";
  if (mark.layer.kind === "link" && depth) return getEndMarks(mark, marks).map((end) => getCoveredText(end, marks, passage, depth - 1)).join(" + ");
  return passage.getText(mark.ranges) || "(no words)";
}
