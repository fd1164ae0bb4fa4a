"""Runs every SentiML guideline rule on an answer."""

from collections.abc import Sequence

from crowdgold_core.schemes.answers import Answer, Range
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.sentiml import grammar_rules, lexical_rules, structure_rules
from crowdgold_core.schemes.sentiml.parsed_answer import GuidelineNote, ParsedAnswer
from crowdgold_core.schemes.sentiml.words import SentenceParser


def check_guidelines(
    scheme: Scheme, text: str, answer: Answer, sentences: Sequence[Range], parse: SentenceParser | None
) -> list[GuidelineNote]:
    """Return the notes of all rules on `answer`. If `parse` is None, the rules that need English return none."""
    parsed_answer = ParsedAnswer(scheme, text, answer, sentences, parse)
    return [
        note
        for rule in (*structure_rules.RULES, *grammar_rules.RULES, *lexical_rules.RULES)
        for note in rule(parsed_answer)
    ]
