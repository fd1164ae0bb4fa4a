import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import Mark, decode_answer, encode_answer, format_label
from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme
from crowdgold_core.schemes.validation import validate_answer
from tests.factories.span_answers import SENTIML, TEXT, build_group, build_marks, build_span, shuffle_marks

PLUTCHIK = load_scheme("plutchik8")
TOPICS = Scheme(
    "topics", (Layer("topic", "item", (Attribute("label", tuple(map(AttributeValue, "abc")), multiple=True),)),)
)


def build_emotion_answer(label, **extra_fields):
    return [{"layer": "emotion", "attributes": {"label": label}, **extra_fields}]


def test_validate_answer_keeps_write_in_only_for_write_in_label():
    assert validate_answer(PLUTCHIK, build_emotion_answer("other-emotion", write_in=" awe "), "x")[0].write_in == "awe"
    assert validate_answer(PLUTCHIK, build_emotion_answer("Joy", write_in="awe"), "x") == (
        Mark("emotion", {"label": "joy"}),
    )


def test_validate_answer_sorts_and_deduplicates_selections():
    answer = validate_answer(TOPICS, [{"layer": "topic", "attributes": {"label": ["c", "a", "c"]}}], "x")
    assert format_label(TOPICS, answer) == "a|c"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "Choose a value for label"),
        (build_emotion_answer("glee"), "'glee' is not one of the labels"),
        (build_emotion_answer(["joy", "fear"]), "takes one value"),
        (build_emotion_answer("joy") * 2, "same emotion twice"),
        (build_emotion_answer("other-emotion", write_in="a\0"), "U\\+0000"),
        (build_emotion_answer("other-emotion", write_in="\ud83d"), "U\\+D83D"),
        (build_emotion_answer("other-emotion", write_in="x" * (limits.MAX_NOTE_LENGTH + 1)), "characters long"),
        (build_emotion_answer("joy", ranges=[[0, 1]]), "takes no range"),
        ([{"layer": "mood"}], "no layer 'mood'"),
        ("joy", "list of marks"),
    ],
)
def test_validate_answer_rejects_invalid_label_answer(data, message):
    with pytest.raises(UserError, match=message):
        validate_answer(PLUTCHIK, data, "x")


TARGET, MODIFIER = build_span("target", "offer"), build_span("modifier", "generous")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([{"layer": "target", "ranges": [[50, 99]]}], "50-99 is not a range in the text"),
        ([{"layer": "target", "ranges": [[-1, 3]]}], "not a range"),
        ([{"layer": "target", "ranges": [[1, 2]]}], "covers no text"),
        ([{"layer": "target"}], "covers no text"),
        ([{"layer": "target", "ranges": [[2, 10], [17, 22]]}], "2 pieces"),
        ([build_span("target", "offer", colour="red")], "no attribute 'colour'"),
        ([TARGET, MODIFIER, build_group(0, 7)], r"Mark 3 \(group\): Its end 'modifier' points to no mark"),
        ([TARGET, MODIFIER, {"layer": "group", "ends": {"target": 0}}], "'modifier' is missing"),
        ([TARGET, MODIFIER, build_group(1, 0)], "must be a target, not a modifier"),
        ([TARGET, MODIFIER, build_group(0, 1), build_group(0, 1, "negative")], "same group twice"),
        ([TARGET] * (limits.MAX_MARKS + 1), "may hold 5,000 marks"),
    ],
)
def test_validate_answer_rejects_invalid_span_answer(data, message):
    with pytest.raises(UserError, match=message):
        validate_answer(SENTIML, data, TEXT)


def test_validate_answer_trims_spans_and_fills_defaults():
    text = "Off we go 🚀 moon\r\n"
    (mark,) = validate_answer(SENTIML, [{"layer": "target", "ranges": [[11, 18]]}], text)
    assert mark == Mark("target", {"type": "thing", "orientation": "neutral"}, ((12, 16),))


def test_validate_answer_sorts_and_merges_discontinuous_ranges():
    scheme = replace(SENTIML, layers=(replace(SENTIML.layers[0], discontinuous=True),))
    (mark,) = validate_answer(scheme, [{"layer": "target", "ranges": [[17, 23], [2, 6], [6, 10]]}], TEXT)
    assert mark.ranges == ((2, 10), (17, 22))


def test_validate_answer_accepts_empty_span_answer():
    assert validate_answer(SENTIML, [], TEXT) == ()


def test_validate_answer_canonicalizes_order_with_duplicate_spans():
    entered = build_marks(
        ("offer", "old"), ("bridge", "old"), ("winter", "old", {"force": "reverse"}), ("saved", "cruel")
    )
    canonical = validate_answer(SENTIML, entered, TEXT)
    assert len(canonical) == 12
    assert validate_answer(SENTIML, canonical, TEXT) == decode_answer(encode_answer(canonical)) == canonical
    for seed in range(50):
        assert validate_answer(SENTIML, shuffle_marks(entered, random.Random(seed)), TEXT) == canonical


def test_validate_answer_lenient_preserves_input():
    original_marks = (Mark("group", ends={"target": 1}), Mark("target", {"type": "VBN"}, ((1, 2),), id="T7"))
    assert validate_answer(SENTIML, original_marks, TEXT, lenient=True) == original_marks


WORD_STRATEGY = st.sampled_from(["target", "modifier", "group", "layer", "type", "person", "", "\ud800", "\0"])
ARBITRARY_VALUE_STRATEGY = st.recursive(
    st.integers(-2, 12) | WORD_STRATEGY | st.none(), lambda each: st.lists(each) | st.dictionaries(WORD_STRATEGY, each)
)
MARK_STRATEGY = st.fixed_dictionaries(
    {"layer": WORD_STRATEGY},
    optional={
        "ranges": st.lists(st.lists(st.integers(-1, 60), min_size=2, max_size=2), max_size=2)
        | ARBITRARY_VALUE_STRATEGY,
        "ends": st.dictionaries(WORD_STRATEGY, st.integers(-1, 3), max_size=2),
        "attributes": ARBITRARY_VALUE_STRATEGY,
    },
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(MARK_STRATEGY, max_size=4) | ARBITRARY_VALUE_STRATEGY)
def test_validate_answer_accepts_or_rejects_arbitrary_input_in_one_line(data):
    try:
        answer = validate_answer(SENTIML, data, TEXT)
    except UserError as error:
        assert "\n" not in str(error).encode().decode()
    else:
        assert decode_answer(encode_answer(answer)) == answer
