"""Suggests target and modifier pairs from the dependency parse. The annotator decides which express sentiment."""

from collections.abc import Iterator, Sequence

from crowdgold_core.schemes.answers import Answer, Mark, Range, normalize_label
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.sentiml import word_lists
from crowdgold_core.schemes.sentiml.lexical_rules import SUBJECT_RELATIONS, classify_auxiliary_verb
from crowdgold_core.schemes.sentiml.words import DependencyNode, SentenceParser, build_dependency_tree

NOUNS = ("NOUN", "PROPN")
PREPOSITIONS = ("of", "for", "in", "against", "with", "towards", "between")


def suggest_candidate_groups(scheme: Scheme, text: str, sentences: Sequence[Range], parse: SentenceParser) -> Answer:
    layers = {normalize_label(layer.name): layer.name for layer in scheme.layers}
    link = next((layer for layer in scheme.layers if len(layer.ends) == 2), None)
    if link is None or not {"target", "modifier"} <= layers.keys():
        return ()
    target_end, modifier_end = sorted(link.ends, key=lambda end: layers["modifier"] in end.layers)

    span_indexes: dict[tuple[str, Range], int] = {}
    groups: dict[tuple[int, int], None] = {}
    for start, end in sentences:
        for word in build_dependency_tree(parse(text[start:end]), start):
            for first_target, modifier in _iterate_candidate_pairs(word):
                for target in first_target.list_conjuncts() if first_target.token.pos != "VERB" else [first_target]:
                    spans = (
                        (layers["target"], _get_word_range(target, text)),
                        (layers["modifier"], _get_word_range(modifier, text)),
                    )
                    if spans[0][1] != spans[1][1]:
                        target_index, modifier_index = (
                            span_indexes.setdefault(span, len(span_indexes)) for span in spans
                        )
                        groups[target_index, modifier_index] = None
    return (
        *(Mark(layer, ranges=(extent,)) for layer, extent in span_indexes),
        *(
            Mark(link.name, ends={target_end.name: target_index, modifier_end.name: modifier_index})
            for target_index, modifier_index in groups
        ),
    )


def _iterate_candidate_pairs(word: DependencyNode) -> Iterator[tuple[DependencyNode, DependencyNode]]:
    """Yield each (target, modifier) of the constructions that `word` heads."""
    if word.token.pos in NOUNS:
        for adjective in word.get_dependents("amod"):
            yield from ((word, candidate) for candidate in adjective.list_conjuncts() if candidate.token.pos != "NOUN")
        hyphenated = (
            candidate
            for candidate in word.get_dependents("compound", "amod")
            if "-" in (child.lower for child in candidate.children)
        )
        yield from ((word, candidate) for candidate in hyphenated)
        possessors = word.get_dependents("poss")
        prepositions = [candidate for candidate in word.get_dependents("prep") if candidate.lower in PREPOSITIONS]
        for related_noun in (
            *possessors,
            *(noun for candidate in prepositions for noun in candidate.get_dependents("pobj")),
        ):
            yield from (
                (word, candidate) for candidate in related_noun.list_conjuncts() if candidate.token.pos in NOUNS
            )
    subjects = [
        candidate for candidate in word.get_dependents(*SUBJECT_RELATIONS) if candidate.token.pos in (*NOUNS, "PRON")
    ]
    for complement in word.get_dependents("acomp", "attr"):
        yield from ((subject, candidate) for subject in subjects for candidate in complement.list_conjuncts())
    if word.token.pos == "VERB" and not classify_auxiliary_verb(word) and word.token.dep != "amod":
        # An object usually carries the sentiment with its verb; the subject does where there is none.
        nouns = word.get_dependents("dobj") or ([] if word.get_dependents("acomp", "attr", "ccomp") else subjects)
        yield from ((noun, word) for noun in nouns)
        for adverb in word.get_dependents("advmod"):
            if adverb.lower.endswith("ly") and adverb.lower not in word_lists.FORCE_BY_INTENSIFIER:
                yield word, adverb


def _get_word_range(word: DependencyNode, text: str) -> Range:
    """Return the range of `word`, extended over an adjacent particle and the rest of a hyphenated word."""
    start = word.start
    end = max(
        [word.end, *(particle.end for particle in word.get_dependents("prt") if particle.index == word.index + 1)]
    )
    while start and (text[start - 1].isalnum() or (text[start - 1] == "-" and text[start - 2 : start - 1].isalnum())):
        start -= 1
    while text[end : end + 1].isalnum() or (text[end : end + 1] == "-" and text[end + 1 : end + 2].isalnum()):
        end += 1
    return start, end
