"""Rules about word classes and constructions, which need the English parse."""

from collections.abc import Iterator

from crowdgold_core.schemes.sentiml import word_lists
from crowdgold_core.schemes.sentiml.parsed_answer import GuidelineNote, ParsedAnswer, SentimlGroup, SentimlSpan

WORD_CLASS_BY_POS = {
    "NOUN": "noun",
    "PROPN": "noun",
    "NUM": "number",
    "PRON": "pronoun",
    "VERB": "verb",
    "AUX": "verb",
    "ADJ": "adjective",
    "ADV": "adverb",
}
OTHER_CLASS = "function word"
ALLOWED_CLASS_PAIRS = {
    frozenset(pair.split("+"))
    for pair in (
        *("noun+adjective", "noun+verb", "noun+pronoun", "noun+number", "verb+adverb", "adjective+adverb"),
        *("pronoun+adjective", "pronoun+verb", "pronoun+adverb"),
    )
}


def _get_word_class(span: SentimlSpan) -> str:
    return WORD_CLASS_BY_POS.get(span.pos, OTHER_CLASS)


def _add_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def check_coordinated_targets(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    joined = {(word, group.modifier.mark.ranges) for group in parsed_answer.groups for word in group.target.words}
    for group in parsed_answer.groups:
        first = group.target.head
        while first and first.head and first.token.dep == "conj":
            first = first.head
        for word in first.list_conjuncts() if first and group.target.pos != "VERB" else ():
            if (word, group.modifier.mark.ranges) not in joined:
                reason = f"If {group.modifier.quoted} holds for both, give it a group of its own."
                message = f"“{word.token.text}” is listed with {group.target.quoted}. {reason}"
                yield GuidelineNote(5, "help", message, (group.index,), ((word.start, word.end),))


def check_phrasal_verbs(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for modifier in parsed_answer.modifiers:
        for particle in modifier.head.get_dependents("prt") if modifier.head else ():
            if particle in modifier.words:
                continue
            verb = f"“{modifier.text} {particle.token.text}” is a phrasal verb."
            if particle.index == modifier.words[-1].index + 1:
                yield GuidelineNote(11, "help", f"{verb} Mark both words as one modifier.", (modifier.index,))
            elif modifier.layer.discontinuous:
                yield GuidelineNote(
                    12, "help", f"{verb} Select its second part and add it as a piece.", (modifier.index,)
                )
            else:
                reason = "It is split, so keep this part only if it carries the meaning alone."
                yield GuidelineNote(12, "help", f"{verb} {reason}", (modifier.index,))


def check_target_classes(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for target in parsed_answer.targets:
        word_class = _get_word_class(target)
        if not target.head or word_class in ("noun", "pronoun", "verb"):
            continue
        message = f"{target.quoted} looks like {_add_article(word_class)}. Targets are nouns, names, pronouns or verbs."
        if word_class != "adjective":
            yield GuidelineNote(17, "warn", message, (target.index,))
        elif fix := target.suggest_fix("type", "other"):
            message += " An adjective that has to be one takes the type “other”."
            yield GuidelineNote(17, "warn", message, (target.index,), fix=fix)


def _are_nouns_joined(group: SentimlGroup) -> bool:
    first, last = sorted(
        (word for span in (group.target, group.modifier) if (word := span.head)), key=lambda word: word.start
    )
    between = group.target.context[first.index + 1 : last.index]
    return any(word.token.pos == "ADP" or word.token.dep == "case" or word.token.lemma == "be" for word in between)


def check_class_pairs(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for group in parsed_answer.groups:
        target, modifier = group.target, group.modifier
        # A fixed phrase such as "under pressure" has no one word class.
        is_fixed_phrase = len(modifier.words) > 1 and modifier.pos != "VERB"
        if not target.head or not modifier.head or is_fixed_phrase or target.sentence != modifier.sentence:
            continue
        classes = (_get_word_class(target), _get_word_class(modifier))
        if frozenset(classes) in ALLOWED_CLASS_PAIRS or (classes == ("noun", "noun") and _are_nouns_joined(group)):
            continue
        reason = (
            "Two nouns make a group when a preposition or a possessive joins them."
            if classes == ("noun", "noun")
            else "Groups pair a noun or pronoun with an adjective, verb or noun, or a verb with an adverb."
        )
        yield GuidelineNote(
            18,
            "warn",
            f"{group.quoted} looks like {' and '.join(map(_add_article, classes))}. {reason}",
            (group.index,),
        )


def check_target_types(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for target in parsed_answer.targets:
        if not target.head:
            continue
        token, marks = target.head.token, (target.index,)
        if target.get_attribute_value("type") == "other" and target.pos != "ADJ":
            message = f"{target.quoted} does not look like an adjective, and the type “other” is for those alone."
            yield GuidelineNote(24, "warn", message, marks)
        elif token.lemma in word_lists.ANIMALS:
            if fix := target.suggest_fix("type", "thing"):
                yield GuidelineNote(
                    24, "warn", f"{target.quoted} is an animal, and animals count as things.", marks, fix=fix
                )
        else:
            is_person = token.entity == "PERSON" or target.head.lower in word_lists.PERSONAL_PRONOUNS
            likely = {"place": token.entity in ("GPE", "LOC"), "person": is_person, "action": token.pos == "VERB"}
            kind = next((name for name, is_likely in likely.items() if is_likely), "")
            if kind and (fix := target.suggest_fix("type", kind)):
                yield GuidelineNote(24, "help", f"{target.quoted} looks like {_add_article(kind)}.", marks, fix=fix)


RULES = (check_coordinated_targets, check_phrasal_verbs, check_target_classes, check_class_pairs, check_target_types)
