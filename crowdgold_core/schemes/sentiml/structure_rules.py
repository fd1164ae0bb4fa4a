"""Rules that hold in every language. Numbers are those of the table in docs/lead/sentiml.md."""

import re
from collections import defaultdict
from collections.abc import Iterator

from crowdgold_core.schemes.sentiml import word_lists
from crowdgold_core.schemes.sentiml.parsed_answer import GuidelineNote, ParsedAnswer, SentimlGroup, SentimlSpan

MAX_MODIFIER_WORDS = 3
HYPHENATED_WORD_PATTERN = re.compile(r"\w[-‐‑]\w")
ATTITUDE_BY_TARGET_TYPE = {
    "person": "judgement",
    "thing": "appreciation",
    "action": "appreciation",
    "place": "appreciation",
}


def check_neutral_groups(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for group in parsed_answer.groups:
        if group.get_attribute_value("orientation") == "neutral":
            reason = "A group records an opinion, so choose positive, negative or ambiguous, or delete it."
            yield GuidelineNote(8, "warn", f"{group.quoted} is neutral. {reason}", (group.index,), patient=True)


def check_target_lengths(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for target in parsed_answer.targets:
        if len(target.text.split()) > 1:
            reason = "A target is one word, or one name. Mark things joined by “and” or “or” one by one."
            yield GuidelineNote(10, "warn", f"{target.quoted} has several words. {reason}", (target.index,))


def check_modifier_extents(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for modifier in parsed_answer.modifiers:
        start, end = modifier.mark.ranges[0][0], modifier.mark.ranges[-1][1]
        edges = (parsed_answer.text[max(start - 2, 0) : start + 1], parsed_answer.text[end - 1 : end + 2])
        if len(modifier.text.split()) > MAX_MODIFIER_WORDS:
            reason = "is long. A modifier is one word, a phrasal verb or a short fixed phrase; leave longer ones out."
        elif any(map(HYPHENATED_WORD_PATTERN.fullmatch, edges)):
            reason = "is part of a hyphenated word, which counts as one word: mark all of it."
        elif any(word.token.dep == "conj" and word.head in modifier.words for word in modifier.words):
            reason = "holds two modifiers. Unless it is a fixed phrase, mark each and give each its own group."
        else:
            continue
        yield GuidelineNote(11, "warn", f"{modifier.quoted} {reason}", (modifier.index,))


def check_cross_sentence_groups(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for group in parsed_answer.groups:
        if group.target.sentence != group.modifier.sentence:
            reason = "A group stays in one: if a pronoun stands for the target there, mark the pronoun."
            yield GuidelineNote(13, "warn", f"{group.quoted} seems to cross sentences. {reason}", (group.index,))


def check_duplicate_groups(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    first_groups: dict[tuple[int, str, str], SentimlGroup] = {}
    for group in parsed_answer.groups:
        words = (group.target.sentence, group.target.text.casefold(), group.modifier.text.casefold())
        if first_groups.setdefault(words, group) is not group:
            message = f"{group.quoted} is a group in this sentence already. Once is enough, unless the sense differs."
            yield GuidelineNote(15, "warn", message, (group.index, first_groups[words].index))


def check_unlinked_modifiers(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    linked = {group.modifier for group in parsed_answer.groups}
    for modifier in parsed_answer.modifiers:
        if modifier not in linked:
            message = f"{modifier.quoted} is in no group. A modifier needs a target: join it to one, or delete it."
            yield GuidelineNote(16, "warn", message, (modifier.index,), patient=True)


def check_attitudes(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    expected_attitudes: dict[SentimlSpan, dict[str, SentimlGroup]] = defaultdict(dict)
    for group in parsed_answer.groups:
        is_first_person = (
            parsed_answer.english
            and group.target.text != "US"
            and group.target.text.lower() in word_lists.FIRST_PERSON_PRONOUNS
        )
        if (
            attitude := "affect"
            if is_first_person
            else ATTITUDE_BY_TARGET_TYPE.get(group.target.get_attribute_value("type"))
        ):
            expected_attitudes[group.modifier][attitude] = group
    for modifier, groups in expected_attitudes.items():
        marks = (modifier.index, *(group.index for group in groups.values()))
        attitude, group = next(iter(groups.items()))
        if len(groups) > 1:
            alternatives = " and ".join(
                f"{name} with {other_group.target.quoted}" for name, other_group in groups.items()
            )
            yield GuidelineNote(25, "help", f"{modifier.quoted} would be {alternatives}. You can mark it twice.", marks)
        elif fix := modifier.suggest_fix("attitude", attitude):
            description = (
                "the speaker" if attitude == "affect" else f"of type {group.target.get_attribute_value('type')}"
            )
            message = (
                f"{group.target.quoted} is {description}, so the attitude of {modifier.quoted} is usually {attitude}."
            )
            yield GuidelineNote(25, "help", message, marks, fix=fix)


def check_prior_orientations(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    spans = [((span.text.casefold(), span.pos), span) for span in (*parsed_answer.targets, *parsed_answer.modifiers)]
    # Neutral is also what a mark starts with, so it is never the value to follow.
    decided = {
        sense: span for sense, span in reversed(spans) if span.get_attribute_value("orientation") not in ("", "neutral")
    }
    for sense, span in spans:
        if (reference_span := decided.get(sense)) and (
            fix := span.suggest_fix("orientation", reference_span.get_attribute_value("orientation"))
        ):
            reason = "A word's own orientation ignores the context, so in one sense it keeps one value."
            yield GuidelineNote(
                26, "help", f"{span.quoted} is {fix.value} elsewhere here. {reason}", (span.index,), fix=fix
            )


RULES = (
    check_neutral_groups,
    check_target_lengths,
    check_modifier_extents,
    check_cross_sentence_groups,
    check_duplicate_groups,
    check_unlinked_modifiers,
    check_attitudes,
    check_prior_orientations,
)
