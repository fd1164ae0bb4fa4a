"""The data structure of judgments, gold, adjudications and predictions: a tuple of marks."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import msgspec

from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.scheme import Attribute, Scheme

Range = tuple[int, int]
LABEL_SEPARATOR = "|"
JOINING_HYPHEN_PATTERN = re.compile(r"(?<=[^\W\d])-+(?=\w)|(?<=\w)-+(?=[^\W\d])")
REFERENCE_PATTERN = re.compile(r"[^\s,]+")  # each id in the value of a reference attribute, such as "m1, m2"


class Mark(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    layer: str
    attributes: dict[str, str | tuple[str, ...]] = {}
    ranges: tuple[Range, ...] = ()  # of a span: code points in the item's text, ends exclusive
    ends: dict[str, int] = {}  # of a link: for each end, the index of its span in the answer
    write_in: str = ""
    id: str = ""  # its id in an imported file; never compared
    extra: dict[str, str] = {}  # imported fields that the scheme does not define


Answer = tuple[Mark, ...]

_decode_json = msgspec.json.Decoder(Answer).decode
# Label judgments repeat a few JSON strings, so equal ones share one Answer. Never mutate it.
_decode_json_cached = lru_cache(maxsize=4096)(_decode_json)


def decode_answer(data: object) -> Answer:
    """Decode a stored answer from `data`, JSON text or its parsed form, without validating it against a scheme."""
    if not isinstance(data, str):
        return msgspec.convert(data, Answer)
    return _decode_json_cached(data) if len(data) < 200 else _decode_json(data)


def encode_answer(answer: Answer) -> str:
    return msgspec.json.encode(answer).decode()


def build_label_answer(scheme: Scheme, *labels: str) -> Answer:
    """Return the answer that gives a whole item `labels`, in any spelling that `find_value` accepts."""
    attribute = scheme.label_attribute
    if attribute is None:
        raise UserError(f"The scheme {scheme.name} takes spans or several questions, so one label cannot answer it.")
    names = tuple(sorted({find_value(attribute, label) for label in labels}))
    if len(names) != 1 and not attribute.multiple:
        raise UserError(f"The scheme {scheme.name} takes one label an item, not {len(names)}.")
    return (Mark(scheme.layers[0].name, {attribute.name: names if attribute.multiple else names[0]}),)


def get_labels(scheme: Scheme, answer: Answer) -> Sequence[str]:
    """Return the labels that `answer` selects. The result is empty unless `scheme` is a label scheme."""
    if scheme.label_attribute is None or not answer:
        return ()
    value = answer[0].attributes.get(scheme.label_attribute.name, ())
    return (value,) if isinstance(value, str) else value


def format_label(scheme: Scheme, answer: Answer) -> str:
    """Join the labels of `answer` into one table cell. The result is empty unless `scheme` is a label scheme."""
    return LABEL_SEPARATOR.join(get_labels(scheme, answer))


def find_value(attribute: Attribute, spelling: str) -> str:
    """Return the value of `attribute` that `spelling` names, ignoring case, spaces, hyphens and underscores."""
    if spelling in attribute.names:
        return spelling
    normalized = normalize_label(spelling)
    for value in attribute.values:
        if normalized in map(normalize_label, (value.name, *value.aliases)):
            return value.name
    raise UserError(f"{spelling!r} is not one of the labels: {', '.join(attribute.names)}.")


def normalize_label(name: str) -> str:
    """Return the comparison key of `name`, without case, spaces, underscores or hyphens between words."""
    # Only hyphens between words are removed: "-1" is not "1", and "1-2" is not "12".
    joined = "".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split()) or name.strip()
    return JOINING_HYPHEN_PATTERN.sub("", joined) if "-" in joined else joined


def choose_canonical_spellings(counts: Counter[str]) -> dict[str, str]:
    """Map each spelling in `counts` to the most frequent equivalent one, such as Joy to joy.

    This is for files with no scheme.
    """
    canonical: dict[str, str] = {}
    return {label: canonical.setdefault(normalize_label(label), label) for label, _ in counts.most_common()}
