"""Sentence segmentation, as ranges in the unmodified text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

# Abbreviations that precede a name or a number, so that a capital after them starts no sentence.
NON_FINAL_ABBREVIATIONS = {
    "en": "mr mrs ms messrs dr prof st mt ft gen gov sen rep rev hon capt col lt sgt maj adm pres vs v cf e.g i.e",
    "it": "sig sigg sig.ra sig.na dott dott.ssa dr prof prof.ssa avv ing arch geom rag on sen mons gen col egr gent "
    "spett s ss cfr es p.es vs",
    "ru": "ул пер пр просп пл им проф акад доц тов св ген см ср напр т.е т.к т.н оз",
}
# Abbreviations that spaCy does not list, and after which a sentence may or may not end.
EXTRA_ABBREVIATIONS = {
    "en": "etc approx dept est fig figs vol vols pp ch sec ave blvd sr al ed eds misc",
    "it": "ecc pag pagg pp cap vol fig sec ca ed tab",
    "ru": "г гг в вв др руб коп тыс млн млрд стр рис табл т.д т.п н.э",
}
# Languages in which "3." is an ordinal number.
DOTTED_ORDINAL_LANGUAGES = {
    "cs",
    "da",
    "de",
    "et",
    "fi",
    "hr",
    "hu",
    "is",
    "lv",
    "nb",
    "nn",
    "no",
    "sk",
    "sl",
    "sr",
    "tr",
}

CLOSING_PUNCTUATION = "\"'”’“»›)\\]}」』）"
OPENING_PUNCTUATION = "\"'`“‘„«‹([{¿¡*_—–- \t\r\n\u00a0"
BOUNDARY_PATTERN = re.compile(
    r"(?P<blank>(?:\r\n?+|\n)[^\S\r\n]*+[\r\n]|[\f\u2029])"
    rf"|[。！？।॥؟۔։።]++[{CLOSING_PUNCTUATION.replace('“', '')}]*+"
    rf"|(?<![.!?…])(?P<stop>[.!?…]++(?: \.(?!\w))*+)(?P<closed>(?:[{CLOSING_PUNCTUATION}]|\s(?:»(?!\w)|''))*+)(?=\s)"
)
LAST_WORD_PATTERN = re.compile(r"(?<!\w)(?:[^\W\d_]\. [^\W\d_]|(?:[^\W\d_]+\.)*[^\W\d_]+)$|\d+$")
WORD_PATTERN = re.compile(r"\w+")
CONTEXT_LENGTH = 40  # characters on each side of a full stop; keeps the time linear


@dataclass(frozen=True)
class _LanguageConventions:
    leading: frozenset[str]
    abbreviations: frozenset[str]
    common_words: frozenset[str]
    dotted_ordinals: bool


def find_sentence_ranges(text: str, language: str) -> list[tuple[int, int]]:
    """Return the range of each sentence in `text`. The ranges omit only whitespace.

    Sentences end at . ! ? (or another script's terminators) and at blank lines.
    """
    ranges: list[tuple[int, int]] = []
    start = 0
    for end in (*_iterate_sentence_ends(text, _load_conventions(get_primary_language(language))), len(text)):
        segment = text[start:end]
        if stripped := segment.strip():
            sentence_start = start + len(segment) - len(segment.lstrip())
            ranges.append((sentence_start, sentence_start + len(stripped)))
        start = end
    return ranges


def get_primary_language(tag: str) -> str:
    """Return the primary subtag of a `tag` such as en-GB or pt_BR."""
    return re.split("[-_]", tag.strip().lower())[0]


@cache
def _load_conventions(language: str) -> _LanguageConventions:
    import spacy  # unlike importing a submodule, this waits while another thread is still importing spaCy

    try:
        defaults = spacy.util.get_lang_class(language if language.isalpha() else "xx").Defaults
    except (ImportError, AttributeError):
        defaults = spacy.util.get_lang_class("xx").Defaults
    spacy_abbreviations = {
        word[:-1] for word, parts in defaults.tokenizer_exceptions.items() if word[-1] == "." and len(parts) == 1
    }
    return _LanguageConventions(
        leading=frozenset(NON_FINAL_ABBREVIATIONS.get(language, "").split()),
        abbreviations=frozenset(spacy_abbreviations | set(EXTRA_ABBREVIATIONS.get(language, "").split())),
        common_words=frozenset(defaults.stop_words),
        dotted_ordinals=language in DOTTED_ORDINAL_LANGUAGES,
    )


def _iterate_sentence_ends(text: str, conventions: _LanguageConventions) -> Iterator[int]:
    first_word = WORD_PATTERN.search(text)
    for boundary in BOUNDARY_PATTERN.finditer(text):
        if boundary["stop"] and not (
            first_word and first_word.start() < boundary.start() and _is_sentence_end(boundary, first_word, conventions)
        ):
            continue
        yield boundary.end()
        if first_word and first_word.start() < boundary.end():
            first_word = WORD_PATTERN.search(text, boundary.end())


def _is_sentence_end(boundary: re.Match[str], first_word: re.Match[str], conventions: _LanguageConventions) -> bool:
    text = boundary.string
    right_context = text[boundary.end() : boundary.end() + CONTEXT_LENGTH].lstrip()
    next_text = right_context.lstrip(OPENING_PUNCTUATION)
    if next_text[:1] in (",", ";", ":"):
        return False
    continues_in_lowercase = next_text[:1].islower()
    if boundary["stop"] != "." or boundary["closed"]:
        # '"Why?" she asked' and 'well... maybe' continue; text without capitals still has sentence ends.
        is_unquoted_terminator = not boundary["closed"] and boundary["stop"][-1] in "!?" and right_context[:1].isalpha()
        return not continues_in_lowercase or (is_unquoted_terminator and first_word[0][0].islower())

    last_word = LAST_WORD_PATTERN.search(text, max(0, boundary.start() - CONTEXT_LENGTH), boundary.start())
    word = last_word[0].replace(" ", "") if last_word else ""
    if word.isdigit() and last_word and last_word.start() == first_word.start() and len(word) < 3:
        return False  # the number of an item in a list
    if word.lower() in conventions.leading or (word.lower() in ("no", "nos", "n", "nr") and next_text[:1].isdigit()):
        return False
    if _is_abbreviation(word, conventions):
        next_word = WORD_PATTERN.match(next_text)
        if not next_word or not next_word[0][0].isupper() or next_text[1:2] == ".":
            return False
        return next_word[0].lower() in conventions.common_words
    if continues_in_lowercase:
        # A short word may be an unlisted abbreviation.
        return first_word[0][0].islower() or not 0 < len(word) < 7 or word in conventions.common_words
    return True


def _is_abbreviation(word: str, conventions: _LanguageConventions) -> bool:
    if word.isdigit():
        return conventions.dotted_ordinals and len(word) < 3
    is_initial = len(word) == 1 and word.isupper()
    is_dotted = "." in word and max(map(len, word.split("."))) < 3
    return is_initial or is_dotted or word in conventions.abbreviations or word.lower() in conventions.abbreviations
