"""Keeps a clause project's labels a superset of its sentence project's."""

from msgspec.structs import replace

from annotation.models import Project
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Scheme


def check_inherited_labels(scheme: Scheme, source: Project) -> None:
    """Raise `UserError` unless `scheme` can represent every answer of `source`.

    `scheme` is a clause scheme, and `source` a sentence project.
    """
    clause_attribute, source_attribute = scheme.label_attribute, source.scheme.label_attribute
    if source_attribute is None:
        return
    prefix = f"This project inherits labels from {source.name!r}, so"
    if clause_attribute is None:
        raise UserError(f"{prefix} its scheme must stay one list of labels.")
    if missing_labels := [name for name in source_attribute.names if name not in clause_attribute.names]:
        raise UserError(f"{prefix} it must keep {', '.join(missing_labels)}. Rename or remove a label there.")
    if clause_attribute.multiple != source_attribute.multiple:
        raise UserError(f"{prefix} it must allow as many labels per item as that project. Change it there.")


def inherit_labels(scheme: Scheme, old_source: Scheme, new_source: Scheme) -> Scheme:
    """Return the clause scheme `scheme` after its source's changed from `old_source` to `new_source`.

    Labels, definitions and keys that the clause project has added or edited stay.
    """
    clause_attribute, old_attribute, new_attribute = (
        scheme.label_attribute,
        old_source.label_attribute,
        new_source.label_attribute,
    )
    if clause_attribute is None or old_attribute is None:
        return scheme
    if new_attribute is None:
        raise UserError("The scheme must therefore stay one list of labels.")
    values = (
        new_attribute.values
        if clause_attribute.values == old_attribute.values
        else _merge_values(clause_attribute, old_attribute, new_attribute)
    )
    default = new_attribute.default if clause_attribute.default == old_attribute.default else clause_attribute.default
    attribute = replace(
        clause_attribute,
        name=new_attribute.name if clause_attribute.name == old_attribute.name else clause_attribute.name,
        values=values,
        multiple=new_attribute.multiple,
        required=new_attribute.required
        if clause_attribute.required == old_attribute.required
        else clause_attribute.required,
        default=default if any(value.name == default for value in values) else None,
    )
    [layer], [old_layer], [new_layer] = scheme.layers, old_source.layers, new_source.layers
    layer_name = new_layer.name if layer.name == old_layer.name else layer.name
    return replace(scheme, layers=(replace(layer, name=layer_name, attributes=(attribute,)),))


def _merge_values(
    clause_attribute: Attribute, old_attribute: Attribute, new_attribute: Attribute
) -> tuple[AttributeValue, ...]:
    new_values = {value.name: value for value in new_attribute.values}
    retained_values = [
        value for value in clause_attribute.values if value.name in new_values or value.name not in old_attribute.names
    ]
    customized_values = [value for value in retained_values if value not in old_attribute.values]
    used_keys = {value.key.lower() for value in customized_values}

    def inherit_value(name: str) -> AttributeValue:
        value = new_values[name]
        return replace(value, key="") if value.key.lower() in used_keys else value

    merged_values = [value if value in customized_values else inherit_value(value.name) for value in retained_values]
    return (
        *merged_values,
        *(inherit_value(name) for name in new_attribute.names if name not in clause_attribute.names),
    )
