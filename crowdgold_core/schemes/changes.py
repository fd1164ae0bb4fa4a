"""Describes the differences between two versions of a scheme."""

from collections.abc import Iterator

from msgspec.structs import replace

from crowdgold_core.schemes.scheme import Scheme, SchemePart

MAX_LISTED_NAMES = 6


def describe_changes(old: Scheme, new: Scheme) -> list[str]:
    before, after = dict(_iterate_parts(old)), dict(_iterate_parts(new))
    groups = {
        "Added": [path for path in after if path not in before],
        "Removed": [path for path in before if path not in after],
        "Edited": [path for path in after if path in before and after[path] != before[path]],
    }
    changes = []
    for verb, paths in groups.items():
        # Children of an added or removed part are omitted, to keep the description short.
        names = [path[-1] for path in paths if verb == "Edited" or path[:-1] not in paths]
        if names:
            suffix = f" and {len(names) - MAX_LISTED_NAMES} more" if len(names) > MAX_LISTED_NAMES else ""
            changes.append(f"{verb} {', '.join(names[:MAX_LISTED_NAMES])}{suffix}")
    if [path for path in before if path in after] != [path for path in after if path in before]:
        changes.append("Changed the order")
    fields = ("name", "question", "guidelines", "checks")
    return changes + [f"Changed the {field}" for field in fields if getattr(old, field) != getattr(new, field)]


def _iterate_parts(scheme: Scheme) -> Iterator[tuple[tuple[str, ...], SchemePart]]:
    """Yield each layer, attribute and value of `scheme` with its name path, without its children."""
    for layer in scheme.layers:
        yield (layer.name,), replace(layer, attributes=())
        for attribute in layer.attributes:
            yield (layer.name, attribute.name), replace(attribute, values=())
            for value in attribute.values:
                yield (layer.name, attribute.name, value.name), value
