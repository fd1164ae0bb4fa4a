"""Embeds a single-clause gold sentence in a real carrier sentence, replacing one of its clauses.

Workers could recognize gold that is underlined as a whole. In a real clause's slot it inherits that clause's position,
conjunction, punctuation and neighbours, so there is no artificial pattern to learn.
"""

import re
import string
from collections import defaultdict
from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

from annotation.models import Item
from crowdgold_core.schemes.answers import Range

# Each introduces a full statement and leaves it asserted, which "if", "or" and "that" do not.
CONJUNCTIONS = "and|but|so|yet|because|as|when|while|although|though|since"
LEADING_CONJUNCTIONS_PATTERN = re.compile(rf"(?:(?:{CONJUNCTIONS})\s+)*", re.IGNORECASE)
# Words that start a dependent clause, which an independent sentence cannot replace.
DEPENDENT_CLAUSE_PATTERN = re.compile(r"(?:to|that|which|who|whom|whose|where|what|if|or|\w+ing)\b", re.IGNORECASE)
BOUNDARY_PUNCTUATION = ",;:.!?…–—-"
PAIRED_PUNCTUATION_PATTERN = re.compile(r"[\"“”`()\[\]]|''|-[LR]RB-")
SPACED_PUNCTUATION_PATTERN = re.compile(r" [.,!?](?:\s|$)")
WORD_PATTERN = re.compile(r"[^\W\d_]+")
SLOT_SAMPLE_SIZE = 6  # the slot closest in length is chosen from this many
MAX_WHOLE_SENTENCE_RATIO = 2 / 3


class ClauseSlot(NamedTuple):
    """A real sentence with one clause removed. The underlined range includes `lead_in` and `tail`."""

    before: str
    lead_in: str
    tail: str
    after: str
    length: int
    capital: bool


def is_whole_sentence(text: str, ranges: Sequence[Sequence[int]] | None) -> bool:
    return not ranges or (len(ranges) == 1 and text[ranges[0][0] : ranges[0][1]].strip() == text.strip())


def find_clause_slot(text: str, ranges: Sequence[Sequence[int]] | None) -> ClauseSlot | None:
    """Return the slot of the clause at `ranges`, or None if the clause is not delimited on both sides.

    A delimiter is a conjunction, punctuation or a sentence boundary.
    """
    if not ranges or len(ranges) > 1 or is_whole_sentence(text, ranges):
        return None
    [(start, end)] = ranges
    before, clause, after = text[:start], text[start:end], text[end:]
    lead_in, tail = get_leading_conjunctions(clause), _get_trailing_punctuation(clause)
    words = clause[len(lead_in) : len(clause) - len(tail)]
    has_start_boundary = lead_in or not before.strip() or before.rstrip()[-1] in BOUNDARY_PUNCTUATION
    has_end_boundary = tail or not after.strip() or get_leading_conjunctions(after.lstrip())
    if (
        not (words and has_start_boundary and has_end_boundary)
        or PAIRED_PUNCTUATION_PATTERN.search(clause)
        or DEPENDENT_CLAUSE_PATTERN.match(words)
    ):
        return None
    return ClauseSlot(before, lead_in, tail, after, len(words), words[0].isupper() and not (before.strip() or lead_in))


def get_leading_conjunctions(clause: str) -> str:
    return _get_matched_text(LEADING_CONJUNCTIONS_PATTERN.match(clause))


def _get_trailing_punctuation(clause: str) -> str:
    words = clause.rstrip(BOUNDARY_PUNCTUATION + string.whitespace)
    tail = clause[len(words) :]
    return tail.removeprefix("-") if words.endswith("-RRB") else tail  # a treebank's closing bracket


def _get_matched_text(match: re.Match[str] | None) -> str:
    return match[0] if match else ""


class CarrierSentencePool:
    """The clause slots in a sample of real items. `labels` maps a carrier sentence's text to its label, where known."""

    def __init__(self, real_items: Sequence[Item], labels: Mapping[str, str] | None = None) -> None:
        self.needed = sum(
            is_whole_sentence(item.text, item.ranges) for item in real_items
        ) <= MAX_WHOLE_SENTENCE_RATIO * len(real_items)
        self.joined_share = sum(bool(get_leading_conjunctions(item.judged_text)) for item in real_items) / max(
            1, len(real_items)
        )
        self.common_words = {
            word for item in real_items for word in WORD_PATTERN.findall(item.text) if word.islower()
        } - {"i"}
        self.slots_by_key: defaultdict[tuple[object, ...], list[ClauseSlot]] = defaultdict(list)
        for item in real_items:
            if slot := find_clause_slot(item.text, item.ranges):
                for similarity_key in _build_similarity_keys(item.text, item.genre, (labels or {}).get(item.text, "")):
                    for is_final in {False, not slot.after.strip()}:
                        self.slots_by_key[is_final, bool(slot.lead_in), *similarity_key].append(slot)

    def embed_clause(self, text: str, genre: str, label: str, rng: Random) -> tuple[str, list[Range]] | None:
        """Return a carrier sentence that contains `text`, and the range to underline.

        Return None if most real items are whole sentences too, or if the pool has no slot.
        """
        tail = _get_trailing_punctuation(text)
        words = text[: len(text) - len(tail)].strip().lstrip(".… ")
        # This punctuation conveys emotion, so it is kept, and should end the sentence.
        is_emphatic = "!" in tail or "?" in tail
        # With uniform sampling, gold would start with a conjunction twice as often as real clauses.
        prefers_conjunction = rng.random() < self.joined_share
        slot_types = [
            (is_final, has_conjunction)
            for is_final in (is_emphatic, False)
            for has_conjunction in (prefers_conjunction, not prefers_conjunction)
        ]
        slot_groups = [
            self.slots_by_key[*slot_type, *similarity_key]
            for slot_type in slot_types
            for similarity_key in _build_similarity_keys(text, genre, label)
        ]
        slots = next((group for group in slot_groups if len(group) >= SLOT_SAMPLE_SIZE), None) or next(
            filter(None, slot_groups), None
        )
        if not (self.needed and words and slots):
            return None
        slot = min(rng.choices(slots, k=SLOT_SAMPLE_SIZE), key=lambda slot: abs(slot.length - len(words)))
        lead_in = "" if get_leading_conjunctions(words) else slot.lead_in
        ending = tail.rstrip() if is_emphatic else re.sub(r"[!?]+", ".", slot.tail)
        clause = (
            lead_in
            + self._adjust_case(words, keep_capital=slot.capital or not (slot.before.strip() or lead_in))
            + ending
        )
        return slot.before + clause + slot.after, [(len(slot.before), len(slot.before) + len(clause))]

    def _adjust_case(self, words: str, *, keep_capital: bool) -> str:
        first_word = _get_matched_text(WORD_PATTERN.match(words))
        is_common = first_word == first_word.capitalize() and first_word.lower() in self.common_words
        return words[0].lower() + words[1:] if is_common and not keep_capital else words


def _build_similarity_keys(text: str, genre: str, label: str) -> list[tuple[object, ...]]:
    """Return the lookup keys of slots, most similar first.

    A carrier with the gold's own `label` cannot bias workers towards another label.
    """
    has_spaced_punctuation = bool(SPACED_PUNCTUATION_PATTERN.search(text))
    return [(genre, has_spaced_punctuation, label), (genre, has_spaced_punctuation), (has_spaced_punctuation,), ()]
