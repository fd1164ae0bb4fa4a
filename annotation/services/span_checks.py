"""Runs a scheme's span checks and suggestions with the sentences and English parse that they need.

spaCy loads on first use.
"""

from functools import cache, lru_cache
from threading import Lock

from msgspec import Struct

from corpus.nlp.sentences import find_sentence_ranges, get_primary_language
from corpus.nlp.spacy_pipeline import load_english_pipeline
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import Answer, Range
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.sentiml.notes import check_guidelines
from crowdgold_core.schemes.sentiml.parsed_answer import GuidelineNote
from crowdgold_core.schemes.sentiml.suggestions import suggest_candidate_groups
from crowdgold_core.schemes.sentiml.words import DependencyToken, SentenceParser

MAX_SENTENCE_LENGTH = 2_000  # code points; longer text is a list or a table, and slow to parse
MAX_PARSED_SENTENCES = 300  # per request, since parsing occupies a web server thread

_pipeline_lock = Lock()


class SpanCheckResult(Struct):
    notes: list[GuidelineNote]
    off: str = ""  # why some checks did not run


def check_answer(scheme: Scheme, text: str, language: str, answer: Answer) -> SpanCheckResult:
    if not scheme.checks:
        return SpanCheckResult([])
    unavailable_reason = _get_parser_unavailable_reason(language, wait=False)
    sentences = _get_sentence_ranges(text, language) if answer else ()
    return SpanCheckResult(
        check_guidelines(scheme, text, answer, sentences, None if unavailable_reason else _create_limited_parser()),
        unavailable_reason,
    )


def suggest_marks(scheme: Scheme, text: str, language: str) -> Answer:
    """Return the suggested marks for `text`. They depend only on the text, so they do not identify a gold item."""
    if not scheme.checks or _get_parser_unavailable_reason(language, wait=True):
        return ()
    return suggest_candidate_groups(scheme, text, _get_sentence_ranges(text, language), _create_limited_parser())


def _get_parser_unavailable_reason(language: str, *, wait: bool) -> str:
    if get_primary_language(language) != "en":
        return "Checks that need an English tagger or word list are off for this language."
    if _try_load_pipeline.cache_info().currsize:
        return _try_load_pipeline()
    # One thread loads it. If every edit waited too, a few annotators would take all the server's threads.
    if not _pipeline_lock.acquire(blocking=wait):
        return "Checks that need an English tagger or word list will start in a moment."
    try:
        return _try_load_pipeline()
    finally:
        _pipeline_lock.release()


@cache  # a server that is offline must not try to fetch it at every key press
def _try_load_pipeline() -> str:
    """Load the English pipeline. Return "" on success, and otherwise a message for the annotator."""
    try:
        load_english_pipeline()
    except UserError:
        return "Checks that need an English tagger or word list are off: this server could not load the tagger."
    return ""


@lru_cache(maxsize=16)
def _get_sentence_ranges(text: str, language: str) -> tuple[Range, ...]:
    return tuple(find_sentence_ranges(text, language))


def _create_limited_parser() -> SentenceParser:
    remaining_count = MAX_PARSED_SENTENCES

    def parse_within_limit(sentence: str) -> tuple[DependencyToken, ...]:
        nonlocal remaining_count
        if not remaining_count or len(sentence) > MAX_SENTENCE_LENGTH:
            return ()
        remaining_count -= 1
        return _parse_sentence(sentence)

    return parse_within_limit


@lru_cache(maxsize=2048)
def _parse_sentence(sentence: str) -> tuple[DependencyToken, ...]:
    return tuple(
        DependencyToken(
            token.idx, token.text, token.lemma_.lower(), token.pos_, token.dep_, token.head.i, token.ent_type_
        )
        for token in load_english_pipeline()(sentence)
    )
