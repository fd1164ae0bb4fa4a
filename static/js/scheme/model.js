// The scheme while it is edited. Defaults and link ends point at their parts, so that renaming one breaks nothing.

export function createEditableScheme(data) {
  const layers = data.layers.map((layer) => ({ kind: "item", ...layer, attributes: (layer.attributes ?? []).map(createEditableAttribute) }));
  for (const layer of layers) {
    layer.ends = (layer.ends ?? []).map((end) => ({
      required: true, ...end, layers: layers.filter((other) => end.layers?.includes(other.name)),
    }));
  }
  return { ...data, layers };
}

function createEditableAttribute(attribute) {
  const values = attribute.values ?? [];
  return { required: true, ...attribute, values, preset: values.find((value) => value.name === attribute.default) };
}

const trimName = (part) => ({ ...part, name: part.name.trim() });

export function toSchemeData(scheme) {
  const toEndData = (end) => ({ ...trimName(end), layers: scheme.layers.filter((layer) => end.layers.includes(layer)).map((layer) => layer.name.trim()) });
  return {
    ...trimName(scheme),
    layers: scheme.layers.map((layer) => ({ ...trimName(layer), attributes: layer.attributes.map(toAttributeData), ends: layer.ends.map(toEndData) })),
  };
}

function toAttributeData({ preset, ...attribute }) {
  // A row that was added and left empty is no label.
  const values = attribute.values.filter((value) => value.name.trim() || value.definition || value.example);
  const listedDefault = values.includes(preset) ? preset.name.trim() : null;
  return {
    ...trimName(attribute),
    values: values.map(trimName),
    multiple: Boolean(values.length && attribute.multiple),
    default: values.length ? listedDefault : preset ? null : attribute.default || null,
  };
}

export const createValue = () => ({ name: "" });
export const createAttribute = () => ({ name: "", required: true, values: [createValue(), createValue()] });
export const createEnd = (name = "") => ({ name, required: true, layers: [] });

export function createLayer(kind) {
  return {
    name: "",
    kind,
    attributes: kind === "item" ? [createAttribute()] : [],
    ends: kind === "link" ? [createEnd("from"), createEnd("to")] : [],
  };
}

export function isSingleLabelScheme({ layers: [layer, ...others] }) {
  return !others.length && layer?.kind === "item" && layer.attributes.length === 1 && layer.attributes[0].values.length > 0;
}
