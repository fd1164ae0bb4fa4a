"""Rules about particular English words: those that are no modifiers, and those that set force or polarity."""

import re
from collections.abc import Iterator, Sequence

from crowdgold_core.schemes.sentiml import word_lists
from crowdgold_core.schemes.sentiml.parsed_answer import GuidelineNote, ParsedAnswer, SentimlSpan
from crowdgold_core.schemes.sentiml.words import DependencyNode, find_phrases, join_words

MANNER_ADVERB_PATTERN = re.compile(rf"\b(?:{'|'.join(sorted(word_lists.MANNER_ADVERBS))})\b", re.IGNORECASE)
CLAUSE_BOUNDARY_RELATIONS = ("advcl", "relcl", "parataxis")
SUBJECT_RELATIONS = ("nsubj", "nsubjpass")


def classify_auxiliary_verb(word: DependencyNode) -> str:
    """Return the verb type of `word` if it is one that is never a modifier, and otherwise ""."""
    kinds = (kind for kind, verbs in word_lists.NOT_MODIFIERS.items() if verbs & {word.token.lemma, word.lower})
    return next(kinds, "") if word.token.pos in ("VERB", "AUX") else ""


def _find_intensifiers(words: Sequence[DependencyNode]) -> Iterator[Sequence[DependencyNode]]:
    for cue in find_phrases(words, word_lists.FORCE_BY_INTENSIFIER):
        # "A little house" and "a deep well" hold none.
        if len(cue) > 1 or cue[0].token.pos == "ADV":
            yield cue


def _iterate_governors(word: DependencyNode) -> Iterator[DependencyNode]:
    """Yield `word` and its ancestors, as far as the scope of a negation or a condition extends."""
    yield word
    while word.head and word.token.dep not in CLAUSE_BOUNDARY_RELATIONS:
        if word.token.dep == "conj" and (word.get_dependents(*SUBJECT_RELATIONS) or not _is_joined_by_or(word)):
            return
        word = word.head
        yield word


def _is_joined_by_or(word: DependencyNode) -> bool:
    return bool(word.head and any(conjunction.lower in ("or", "nor") for conjunction in word.head.get_dependents("cc")))


def check_auxiliary_verbs(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for modifier in parsed_answer.modifiers:
        if len(modifier.words) == 1 and (kind := classify_auxiliary_verb(modifier.words[0])):
            reason = "Those are not modifiers: mark the word that carries the sentiment."
            yield GuidelineNote(19, "warn", f"{modifier.quoted} is usually {kind}. {reason}", (modifier.index,))


def check_intensifiers(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for modifier in parsed_answer.modifiers:
        for cue in _find_intensifiers(modifier.context):
            phrase, force = join_words(cue), word_lists.FORCE_BY_INTENSIFIER[join_words(cue)]
            if cue[0] in modifier.words:
                if "-" not in modifier.text:
                    reason = f"Leave it unmarked, and give the word that it modifies {force} force."
                    yield GuidelineNote(20, "warn", f"“{phrase}” only shows degree. {reason}", (modifier.index,))
            elif _is_applied_to(cue, modifier) and (fix := modifier.suggest_fix("force", force)):
                yield GuidelineNote(
                    20, "help", f"“{phrase}” gives {modifier.quoted} {force} force.", (modifier.index,), fix=fix
                )


def _is_applied_to(cue: Sequence[DependencyNode], modifier: SentimlSpan) -> bool:
    is_adjacent = any(word.index == cue[-1].index + 1 for word in modifier.words)
    return is_adjacent or any(word.head in modifier.words and word.token.dep != "cc" for word in cue)


def check_manner_adverbs(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    covered = {
        offset for span in parsed_answer.modifiers for start, end in span.mark.ranges for offset in range(start, end)
    }
    for match in MANNER_ADVERB_PATTERN.finditer(parsed_answer.text) if parsed_answer.english else ():
        if match.start() not in covered:
            message = f"“{match[0]}” says how something is done. Such adverbs usually make a group with their verb."
            yield GuidelineNote(21, "help", message, ranges=(match.span(),))


def check_reversals(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for modifier in parsed_answer.modifiers:
        if not modifier.head or not (fix := modifier.suggest_fix("force", "reverse")):
            continue
        governors = list(_iterate_governors(modifier.head))
        contexts = find_phrases(modifier.context, word_lists.REVERSING_CONTEXTS)
        # "If" depends on the verb of its clause, while the object of "without" depends on "without".
        cues = [
            phrase
            for phrase in contexts
            if phrase[-1] in governors or (phrase[-1].token.dep == "mark" and phrase[-1].head in governors)
        ]
        if modifier.head.token.lemma in word_lists.REVERSALS:
            message = f"{modifier.quoted} undoes its target, which is reverse force."
            yield GuidelineNote(22, "help", message, (modifier.index,), fix=fix)
        elif cues:
            message = f"Under “{join_words(cues[0])}”, {modifier.quoted} has reverse force."
            yield GuidelineNote(22, "help", message, (modifier.index,), fix=fix)


def _find_negators(words: Sequence[DependencyNode]) -> list[DependencyNode]:
    degree_words = {word for cue in find_phrases(words, ("not only",)) for word in cue}
    return [word for word in words if word.lower in word_lists.NEGATORS and word not in degree_words]


def _is_negator_of(negator: DependencyNode, word: DependencyNode) -> bool:
    governors = list(_iterate_governors(word))
    subjects = [subject for governor in governors for subject in governor.get_dependents(*SUBJECT_RELATIONS)]
    # In "a strength, not a weakness" the negation depends on the verb but follows "strength".
    return negator.start < word.start and (negator.head in governors or negator in subjects or negator.head in subjects)


def check_negations(parsed_answer: ParsedAnswer) -> Iterator[GuidelineNote]:
    for span in (*parsed_answer.targets, *parsed_answer.modifiers):
        if "-" not in span.text and (
            marked_negators := [word for word in _find_negators(span.context) if word in span.words]
        ):
            reason = "Leave it unmarked, and set the polarity of the modifier to marked."
            yield GuidelineNote(23, "warn", f"“{marked_negators[0].token.text}” is a negation. {reason}", (span.index,))
    for modifier in parsed_answer.modifiers:
        if modifier.head and (fix := modifier.suggest_fix("polarity", "marked")):
            negators = [word for word in _find_negators(modifier.context) if _is_negator_of(word, modifier.head)]
            negators += [
                word for word in modifier.head.get_dependents("neg") if word in _find_negators(modifier.context)
            ]
            if negators:
                message = f"“{negators[0].token.text}” negates {modifier.quoted}, which makes its polarity marked."
                yield GuidelineNote(23, "help", message, (modifier.index,), fix=fix)


RULES = (check_auxiliary_verbs, check_intensifiers, check_manner_adverbs, check_reversals, check_negations)
