// Normalizes a scheme for the editor: fills in defaults, and assigns shortcut keys, colours and id prefixes.

const ASSIGNABLE_KEYS = "123456789abcdefghijklmnopqrstuvwxyz0";
const COLORS = [5, 2, 1, 4, 3, 9, 6, 7]; // adjacent colours are distinguishable with colour blindness
export const MAX_VALUE_BUTTONS = 12; // an attribute with more values gets a select and no automatic keys

function assignKeys(parts, usedKeys) {
  const partsWithoutKey = parts.filter((part) => {
    part.key = part.key?.toLowerCase();
    return !part.key || usedKeys.has(part.key) || !usedKeys.add(part.key);
  });
  for (const part of partsWithoutKey) {
    part.key = [...part.name.toLowerCase(), ...ASSIGNABLE_KEYS].find((key) => ASSIGNABLE_KEYS.includes(key) && !usedKeys.has(key));
    usedKeys.add(part.key);
  }
}

function computeIdPrefix(name, names) {
  const letters = [...name.toUpperCase()];
  const isAmbiguous = (prefix) => names.some((other) => other !== name && other.toUpperCase().startsWith(prefix));
  let length = 1;
  while (length < 4 && isAmbiguous(letters.slice(0, length).join(""))) length++;
  return letters.slice(0, length).join("");
}

export function readLayers(scheme) {
  const names = scheme.layers.map((layer) => layer.name);
  const layers = structuredClone(scheme.layers).map((layer, index) => ({
    kind: "item",
    ...layer,
    colorClass: `color-${COLORS[index % COLORS.length]}`,
    prefix: layer.id_prefix || computeIdPrefix(layer.name, names),
    ends: (layer.ends ?? []).map((end) => ({ layers: [], required: true, ...end })),
    attributes: (layer.attributes ?? []).map((attribute) => ({ values: [], required: true, ...attribute })),
  }));
  const getShortcutTargets = (layer) => layer.attributes.flatMap((attribute) =>
    attribute.values.length && attribute.values.length <= MAX_VALUE_BUTTONS
      ? attribute.values
      : [attribute, ...attribute.values.filter((value) => value.key)]);
  // A key that the scheme assigns to a value is never assigned to a layer.
  const layerKeys = new Set(layers.flatMap(getShortcutTargets).map((part) => part.key?.toLowerCase()));
  for (const layer of layers) layerKeys.delete(layer.key?.toLowerCase());
  assignKeys(layers, layerKeys);
  for (const layer of layers) assignKeys(getShortcutTargets(layer), new Set(layers.map(({ key }) => key)));
  return new Map(layers.map((layer) => [layer.name, layer]));
}

export const endAcceptsMark = (end, mark) => (end.layers.length ? end.layers.includes(mark.layer.name) : mark.layer.kind === "span");
