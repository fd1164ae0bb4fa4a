"""Follows labels through versions of a scheme. Labels have no ids, so a rename is inferred from what stayed."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from crowdgold_core.schemes.answers import normalize_label
from crowdgold_core.schemes.scheme import AttributeValue, Scheme


def match_labels(old: Scheme, new: Scheme) -> dict[str, str]:
    """Map each label of `old` to its name in `new`. A label that `new` has removed is absent from the result."""
    if old.label_attribute is None or new.label_attribute is None:
        return {}
    old_values, new_values = old.label_attribute.values, new.label_attribute.values
    matches = {name: name for name in old.labels if name in new.labels}
    removed = [value for value in old_values if value.name not in matches]
    added = [value for value in new_values if value.name not in matches]

    def has_same_index(old_value: AttributeValue, new_value: AttributeValue) -> bool:
        is_redefined = old_value.definition and new_value.definition
        return not is_redefined and old_values.index(old_value) == new_values.index(new_value)

    tests: list[Callable[[AttributeValue, AttributeValue], bool]] = [
        _has_same_spelling,
        _has_same_description,
        has_same_index,
    ]
    for is_renamed in tests:
        for old_value in list(removed):
            candidates = [new_value for new_value in added if is_renamed(old_value, new_value)]
            if len(candidates) == 1:
                matches[old_value.name] = candidates[0].name
                removed.remove(old_value)
                added.remove(candidates[0])
    return matches


def trace_labels(versions: Sequence[Scheme]) -> dict[str, str]:
    """Map each label of `versions[0]` to its name in `versions[-1]`, through every version between them."""
    first, last = versions[0], versions[-1]
    names = {label: label for label in first.labels}
    for old, new in pairwise(versions):
        matches = match_labels(old, new)
        names = {label: matches[name] for label, name in names.items() if name in matches}
    restored = {label: label for label in first.labels if label in last.labels}
    return restored | names


def _has_same_spelling(old_value: AttributeValue, new_value: AttributeValue) -> bool:
    old_spellings = {normalize_label(name) for name in (old_value.name, *old_value.aliases)}
    return any(normalize_label(name) in old_spellings for name in (new_value.name, *new_value.aliases))


def _has_same_description(old_value: AttributeValue, new_value: AttributeValue) -> bool:
    has_same_definition = bool(old_value.definition) and old_value.definition == new_value.definition
    has_same_example = bool(old_value.example) and old_value.example == new_value.example
    return has_same_definition or has_same_example
