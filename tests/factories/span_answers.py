"""Builds SentiML answers."""

from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.schemes.validation import validate_answer

SENTIML = load_scheme("sentiml")
TEXT = "A generous offer saved the old bridge from a cruel winter"


def build_span(layer, word, text=TEXT, **attributes):
    start = text.index(word)
    return {"layer": layer, "ranges": [[start, start + len(word)]], "attributes": attributes}


def build_group(target, modifier, orientation="positive"):
    return {
        "layer": "group",
        "ends": {"target": target, "modifier": modifier},
        "attributes": {"orientation": orientation},
    }


def build_marks(*pairs, text=TEXT):
    """Return the spans and a group for each of `pairs`: (target, modifier) or (target, modifier, modifier
    attributes).
    """
    result = []
    for target, modifier, *attributes in pairs:
        modifier_attributes = {
            "attitude": "appreciation",
            "orientation": "positive",
            **(attributes[0] if attributes else {}),
        }
        result += [build_span("target", target, text), build_span("modifier", modifier, text, **modifier_attributes)]
        result.append(build_group(len(result) - 2, len(result) - 1))
    return result


def build_answer(*pairs, text=TEXT):
    return validate_answer(SENTIML, build_marks(*pairs, text=text), text)


def shuffle_marks(original_marks, rng):
    """Return `original_marks` in a random order, with link endpoints renumbered."""
    order = rng.sample(range(len(original_marks)), len(original_marks))
    return [
        {
            **original_marks[old_index],
            "ends": {name: order.index(end) for name, end in original_marks[old_index].get("ends", {}).items()},
        }
        for old_index in order
    ]
