"""Tests the SentiML guideline warnings and hints with the real English pipeline."""

import random
import re

import msgspec
import pytest

from annotation.services import span_checks
from annotation.services.span_checks import check_answer, suggest_marks
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.accepted_suggestions import remap_accepted_indexes
from crowdgold_core.schemes.answers import Mark
from crowdgold_core.schemes.loading import load_scheme, parse_scheme, serialize_scheme
from crowdgold_core.schemes.validation import validate_answer

SCHEME = load_scheme("sentiml")
SPAN_PATTERN = re.compile(r"\[([^\]]+)\]([TM])(?:\{([^}]*)\})?")


def parse_annotated_text(source, groups=None, orientation="positive"):
    """Parse `source`, such as "[kind]M{force=high} [Ana]T". Without `groups`, link every target to every modifier."""
    marks = []
    for match in SPAN_PATTERN.finditer(source):
        start = len(SPAN_PATTERN.sub(r"\1", source[: match.start()]))
        values = dict(pair.split("=") for pair in (match[3] or "").split())
        marks.append(Mark({"T": "target", "M": "modifier"}[match[2]], values, ((start, start + len(match[1])),)))
    targets, modifiers = (
        [index for index, mark in enumerate(marks) if mark.layer == name] for name in ("target", "modifier")
    )
    pairs = (
        [(target_index, modifier_index) for target_index in targets for modifier_index in modifiers]
        if groups is None
        else groups
    )
    marks += [
        Mark("group", {"orientation": orientation}, ends={"target": target_index, "modifier": modifier_index})
        for target_index, modifier_index in pairs
    ]
    return SPAN_PATTERN.sub(r"\1", source), tuple(marks)


def get_rule_notes(rule, source, language="en", **options):
    text, answer = parse_annotated_text(source, **options)
    notes = check_answer(SCHEME, text, language, answer).notes
    return [f"{note.grade} {note.fix.value}" if note.fix else note.grade for note in notes if note.rule == rule]


@pytest.mark.parametrize(
    ("rule", "source", "expected"),
    [
        (5, "[Maria]T and Omar are [generous]M.", ["help"]),
        (5, "[Maria]T and [Omar]T are [generous]M.", []),
        (10, "[Maria and Omar]T are [generous]M.", ["warn"]),
        (10, "The [vice-president]T is [generous]M.", []),
        (11, "The [farm]T passed [from one family to another]M.", ["warn"]),
        (11, "A [low]M-budget [film]T won.", ["warn"]),
        (11, "A [low-budget]M [film]T won.", []),
        (11, "It was a [cold and cruel]M [winter]T.", ["warn"]),
        (11, "They [gave]M up their [freedom]T.", ["help"]),
        (11, "They [gave up]M their [freedom]T.", []),
        (12, "They [gave]M their [freedom]T up.", ["help"]),
        (13, "We saw the [bridge]T. It was [ugly]M.", ["warn"]),
        (13, "We saw the bridge. [It]T was [ugly]M.", []),
        (13, "The [bridge]T is old; rusty - and this: [ugly]M.", []),
        (16, "The bridge is [ugly]M.", ["warn"]),
        (16, "The [bridge]T is ugly.", []),
        (17, "She left [quickly]T.", ["warn"]),
        (17, "The road is [barely]M [usable]T.", ["warn other"]),
        (17, "The road is [barely]M [usable]T{type=other}.", []),
        (17, "[She]T [sings]T to [Omar]T about [rivers]T.", []),
        (18, "They [expect]M to [win]T.", ["warn"]),
        (18, "He saw it [merely]M as a [struggle]T.", ["warn"]),
        (18, "The [oil]M [crisis]T goes on.", ["warn"]),
        (18, "It was a [decade]T of [neglect]M.", []),
        (18, "We defend [women]M's [rights]T.", []),
        (18, "[They]T are [heroes]M.", []),
        (18, "She [drove]T [recklessly]M.", []),
        (18, "The [bridge]T [collapsed]M.", []),
        (18, "The [team]T is [under pressure]M.", []),
        (19, "[She]T [has]M money.", ["warn"]),
        (19, "[We]T [must]M change.", ["warn"]),
        (19, "[She]T [kept]M shouting.", ["warn"]),
        (19, "The [plan]T [was]M a mistake.", ["warn"]),
        (19, "It was an [act]T of [will]M.", []),
        (19, "[They]T [get rich]M.", []),
        (20, "The [plan]T is [very]M good.", ["warn"]),
        (20, "The [plan]T is [extremely good]M.", ["warn"]),
        (20, "The [plan]T is very [good]M.", ["help high"]),
        (20, "The [plan]T is very [good]M{force=high}.", []),
        (20, "The [plan]T is somewhat [useful]M.", ["help low"]),
        (20, "[We]T [suffered]M a lot.", ["help high"]),
        (20, "The [plan]T is not only [cheap]M but also quick.", ["help high"]),
        (20, "They own a [little]M [house]T.", []),
        (21, "They worked tirelessly.", ["help"]),
        (21, "They [worked]T [tirelessly]M.", []),
        (22, "We [abolished]M [slavery]T.", ["help reverse"]),
        (22, "If [you]T were [honest]M, we would win.", ["help reverse"]),
        (22, "If you were honest, [we]T would [win]M.", []),
        (22, "They lived without [clean]M [water]T.", ["help reverse"]),
        (23, "The [plan]T is not [good]M.", ["help marked"]),
        (23, "The [plan]T doesn’t look very [good]M.", ["help marked"]),
        (23, "Nobody thinks that [it]T is [good]M.", ["help marked"]),
        (23, "No one thinks that [it]T is [good]M.", ["help marked"]),
        (23, "The [plan]T is not [good]M{polarity=marked}.", []),
        (23, "The [plan]T is [not good]M.", ["warn", "help marked"]),
        (23, "The [plan]T is not only [cheap]M but also quick.", []),
        (23, "I did not go, but the [party]T was [lovely]M.", []),
        (24, "The [bridge]T{type=other} fell.", ["warn"]),
        (24, "My [dog]T{type=person} barked.", ["warn thing"]),
        (24, "[Kenya]T is growing.", ["help place"]),
        (24, "[She]T [drove]T home.", ["help person", "help action"]),
        (25, "The [bridge]T is [sturdy]M.", ["help appreciation"]),
        (25, "The [referee]T{type=person} is [fair]M.", ["help judgement"]),
        (25, "[I]T{type=person} am [hopeful]M{attitude=judgement}.", ["help affect"]),
        (25, "[I]T{type=person} am [hopeful]M.", []),
        (25, "The [coach]T{type=person} and the [pitch]T are [awful]M.", ["help"]),
        (26, "We want [peace]T{orientation=positive}, and they want [peace]T.", ["help positive"]),
        (26, "They [light]T{orientation=positive} the lamps and give us [light]T.", []),
    ],
)
def test_sentiml_rule_emits_expected_notes(rule, source, expected):
    assert get_rule_notes(rule, source) == expected


def test_group_orientation_rule_warns_only_for_neutral():
    assert get_rule_notes(8, "A [fine]M [day]T.", orientation="neutral") == ["warn"]
    assert get_rule_notes(8, "A [fine]M [day]T.", orientation="ambiguous") == []


def test_duplicate_group_rule_applies_within_one_sentence():
    groups = [(1, 0), (3, 2)]
    assert get_rule_notes(15, "[High]M [walls]T and more [high]M [walls]T.", groups=groups) == ["warn"]
    assert get_rule_notes(15, "[High]M [walls]T. And more [high]M [walls]T.", groups=groups) == []


@pytest.mark.parametrize(
    ("language", "source"),
    [("it", "Le vittime dell'[odio]T. Sono [so]M, very tristi."), ("ru", "Это [мост]T. Он [so]M, very стар.")],
)
def test_checks_apply_general_rules_and_report_disabled_ones_for_non_english(language, source):
    text, answer = parse_annotated_text(source)
    result = check_answer(SCHEME, text, language, answer)
    assert {note.rule for note in result.notes} == {13, 25}
    assert "English" in result.off
    assert suggest_marks(SCHEME, text, language) == ()


def test_checks_adapt_to_discontinuous_scheme_without_prior_orientation():
    data = serialize_scheme(SCHEME)
    for layer in data["layers"][:2]:
        layer["attributes"] = [attribute for attribute in layer["attributes"] if attribute["name"] != "orientation"]
        layer["discontinuous"] = True
    text, answer = parse_annotated_text("They [gave]M their [freedom]T up for [freedom]T.")
    notes = check_answer(parse_scheme(data), text, "en", answer).notes
    assert 26 not in {note.rule for note in notes}
    assert ["piece" in note.message for note in notes if note.rule == 12] == [True]


def test_checks_return_valid_mark_indexes_for_random_answers():
    text = "  Nobody, if 🚀 Ana's low-cost plan isn't very good, gave it up.\r\n\r\nSo… what?! "
    rng = random.Random(5)
    for _ in range(200):
        ranges = [tuple(sorted(rng.choices(range(len(text) + 1), k=2))) for _ in range(4)]
        marks = [Mark(rng.choice(["target", "modifier"]), ranges=(text_range,)) for text_range in ranges]
        marks += [Mark("group", ends={"target": rng.randrange(6), "modifier": rng.randrange(6)}) for _ in range(2)]
        assert all(index < 6 for note in check_answer(SCHEME, text, "en", tuple(marks)).notes for index in note.marks)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Maria and Omar are generous.", {("Maria", "generous"), ("Omar", "generous")}),
        ("They gave up their low-budget film.", {("film", "gave up"), ("film", "low-budget")}),
        ("The driver braked recklessly.", {("driver", "braked"), ("braked", "recklessly")}),
        ("🚀 It was a decade of neglect.", {("It", "decade"), ("decade", "neglect")}),
        ("We must.", set()),
    ],
)
def test_suggestions_pair_targets_with_modifiers(text, expected):
    answer = validate_answer(SCHEME, suggest_marks(SCHEME, text, "en"), text)
    words = [text[slice(*mark.ranges[0])] if mark.ranges else None for mark in answer]
    assert {(words[mark.ends["target"]], words[mark.ends["modifier"]]) for mark in answer if mark.ends} == expected


def test_accepted_suggestion_indexes_are_remapped_after_validation():
    text = "fine day"
    values = {"attitude": "affect", "orientation": "neutral", "force": "normal", "polarity": "unmarked"}
    group = Mark("group", {"orientation": "positive"}, ends={"target": 1, "modifier": 2})
    submitted_marks = msgspec.to_builtins(
        [group, Mark("target", ranges=((5, 8),)), Mark("modifier", values, ((0, 4),))]
    )
    answer = validate_answer(SCHEME, submitted_marks, text)
    assert [answer[index].layer for index in remap_accepted_indexes(submitted_marks, [0, 2], answer)] == [
        "modifier",
        "group",
    ]
    with pytest.raises(UserError, match="no mark"):
        remap_accepted_indexes(submitted_marks, [3], answer)


def test_checks_limit_parsed_sentences_per_request(monkeypatch):
    monkeypatch.setattr(span_checks, "MAX_PARSED_SENTENCES", 2)
    assert get_rule_notes(19, "We [must]M. They [must]M. You [must]M.") == ["warn", "warn"]


def test_checks_do_not_block_while_tagger_loads():
    text, answer = parse_annotated_text("We [must]M.")
    span_checks._try_load_pipeline.cache_clear()
    with span_checks._pipeline_lock:
        result_while_loading = check_answer(SCHEME, text, "en", answer)
    assert ([note.rule for note in result_while_loading.notes], "in a moment" in result_while_loading.off) == (
        [16],
        True,
    )
    assert [note.rule for note in check_answer(SCHEME, text, "en", answer).notes] == [16, 19]
