"""Adds gold to a project."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from random import Random
from typing import Any, NamedTuple

import msgspec
from django.db.models import F

from annotation.models import Gold, Item, Project
from annotation.selectors.item_samples import sample_real_items
from annotation.services.assignment.gold_selection import generate_gold_position
from annotation.services.assignment.item_queue import ID_BATCH_SIZE, update_item_queue_state
from annotation.services.assignment.lock import lock_project
from annotation.services.gold.embedding import CarrierSentencePool, is_whole_sentence
from annotation.services.recomputations import schedule_item_recomputation
from corpus.models import Corpus
from corpus.services.documents import compute_text_digest, normalize_text
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.batching import split_into_batches
from crowdgold_core.db import sql
from crowdgold_core.db.transactions import insert_rows, stream_rows
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.results.entries import get_judged_text
from crowdgold_core.schemes.answers import Answer, decode_answer, encode_answer, format_label
from crowdgold_core.ui.formatting import format_count

GOLD_COLUMNS = (
    *("item", "project", "answers", "reason", "text", "ranges"),
    *("origin", "origin_answers", "origin_reason", "text_digest", "scheme_version", "position"),
)


class NewGold(NamedTuple):
    """A gold item to add.

    Unless `item_id` is set, `text` is looked up among the project's items; it need not be one of them.
    """

    text: str
    right: Sequence[Answer]  # validated
    reason: str = ""
    item_id: int | None = None
    origin_id: int | None = None  # the item whose votes gave the answer


class AddGoldResult(NamedTuple):
    added: int
    in_corpus: int  # the part of `added` that were real items and are now excluded
    already_gold: int

    def __str__(self) -> str:
        unchanged_note = (
            f" Left {self.already_gold:,} unchanged: already gold, or retired." if self.already_gold else ""
        )
        return f"Added {format_count(self.added, 'gold item')}, {self.in_corpus:,} from the corpus.{unchanged_note}"


def add_gold(
    project: Project,
    new_gold: Sequence[NewGold],
    actor: User | None,
    carrier_pool: CarrierSentencePool | None = None,
    *,
    on_added: Callable[[Sequence[int]], None] | None = None,
) -> AddGoldResult:
    """Add `new_gold` to `project` atomically.

    Existing gold is unchanged. A clause that is a whole sentence is embedded in a carrier sentence.

    `on_added` is called with the ids of the new gold, in the same transaction.
    """
    for gold in new_gold:
        validate_gold(gold)
    matches = find_items_by_text(project, {normalize_text(gold.text) for gold in new_gold})
    # Span offsets are valid only in the item's own text.
    if carrier_pool is None and project.unit == Project.Unit.CLAUSE and not project.scheme.has_spans:
        carrier_pool = CarrierSentencePool(sample_real_items(project))
    with lock_project(project.pk) as queue:
        existing_gold_ids = set(project.gold.values_list("item_id", flat=True))
        gold_texts = {
            normalize_text(get_judged_text(*pair)) for pair in project.gold.values_list("item__text", "item__ranges")
        }
        gold_by_item_id: dict[int, NewGold] = {}
        external_gold: list[NewGold] = []
        duplicate_links: list[tuple[int, int]] = []
        for gold in new_gold:
            text = normalize_text(gold.text)
            if gold.item_id in existing_gold_ids or text in gold_texts:
                continue
            matching_ids = _select_matching_item_ids(project, gold, matches.get(text, {}))
            gold_texts.add(text)
            if item_id := gold.item_id or next(iter(matching_ids), None):
                gold_by_item_id[item_id] = gold
                duplicate_links += [(item_id, duplicate_id) for duplicate_id in matching_ids if duplicate_id != item_id]
            else:
                external_gold.append(gold)
        created_items = Item.objects.bulk_create(_build_external_item(project, gold.text) for gold in external_gold)
        gold_by_item_id.update((item.pk, gold) for item, gold in zip(created_items, external_gold, strict=True))
        in_corpus_count = _insert_gold(project, gold_by_item_id, carrier_pool)
        # A worker who saw the same text as a real item would already have been shown its answer.
        sql.execute_many(
            "UPDATE annotation_item SET source_id = %s WHERE id = %s AND source_id IS NULL AND status = 'open'",
            duplicate_links,
        )
        changed_ids = [*gold_by_item_id, *(duplicate_id for _, duplicate_id in duplicate_links)]
        update_item_queue_state(queue, changed_ids)
        schedule_item_recomputation(project.pk, changed_ids)
        reset_out_of_gold_flags(project)
        audit.record_event(actor, "gold.added", project.pk, count=len(gold_by_item_id))
        if on_added:
            on_added(list(gold_by_item_id))
    return AddGoldResult(len(gold_by_item_id), in_corpus_count, len(new_gold) - len(gold_by_item_id))


def reset_out_of_gold_flags(project: Project) -> None:
    """Clear the workers' `out_of_gold` flags after the gold pool has grown. Requires the project's lock."""
    project.workers.filter(out_of_gold=True).update(out_of_gold=False)


def validate_gold(gold: NewGold) -> None:
    if not gold.text.strip() or not gold.right:
        raise UserError("A gold needs a text and at least one right answer.")
    if len(gold.text) > limits.MAX_TEXT_LENGTH or len(gold.reason) > limits.MAX_NOTE_LENGTH:
        raise UserError(
            f"A gold's text may have {limits.MAX_TEXT_LENGTH:,} characters and its reason {limits.MAX_NOTE_LENGTH:,}."
        )
    if "\0" in gold.text + gold.reason:
        raise UserError("A gold cannot hold a NUL character.")


def find_items_by_text(project: Project, requested_texts: set[str]) -> dict[str, dict[int, str]]:
    """Map each of `requested_texts` to the items whose judged text it is, as {item id: full text}."""
    matches: dict[str, dict[int, str]] = defaultdict(dict)
    for item_id, text, ranges in _fetch_candidate_items(project, requested_texts):
        if (
            normalized_text := normalize_text(get_judged_text(text, ranges and msgspec.json.decode(ranges)))
        ) in requested_texts:
            matches[normalized_text][item_id] = text
    return matches


def _fetch_candidate_items(project: Project, requested_texts: set[str]) -> Iterable[tuple[Any, ...]]:
    """Fetch the items that may match `requested_texts`.

    Whole documents are found by the corpus's digest index; other items need a scan.
    """
    select_clause = "SELECT id, text, ranges FROM annotation_item WHERE"
    corpus = Corpus.objects.get(pk=project.corpus_id)
    has_one_sentence_per_document = corpus.sentence_count == corpus.document_count
    if project.unit == Project.Unit.DOCUMENT or (
        project.unit == Project.Unit.SENTENCE and has_one_sentence_per_document
    ):
        rows = sql.fetch_rows(f"{select_clause} document_id IS NULL AND project_id + 0 = %s", [project.pk])
        for digests in split_into_batches(map(compute_text_digest, requested_texts), ID_BATCH_SIZE):
            document_subquery = (
                f"SELECT id FROM corpus_document WHERE corpus_id = %s AND digest IN ({sql.build_placeholders(digests)})"
            )
            query = f"{select_clause} document_id IN ({document_subquery}) AND project_id + 0 = %s"
            rows += sql.fetch_rows(query, [corpus.pk, *digests, project.pk])
        return sorted(rows, key=itemgetter(0))
    # For a single text, the database filters by its longest word much faster than Python would.
    word = _find_longest_word(min(requested_texts)) if len(requested_texts) == 1 else ""
    return (
        stream_rows(f"{select_clause} project_id = %s AND text LIKE %s ORDER BY id", [project.pk, f"%{word}%"])
        if requested_texts
        else ()
    )


def _find_longest_word(text: str) -> str:
    """Return the longest word of `text`. Words are split at accented letters, which an item may encode differently."""
    unaccented_text = "".join(letter if unicodedata.is_normalized("NFD", letter) else " " for letter in text[:1000])
    return max(re.findall(r"[^\W_]+", unaccented_text), key=len, default="")[:50]


def _select_matching_item_ids(project: Project, gold: NewGold, candidates: dict[int, str]) -> list[int]:
    if project.scheme.has_spans:  # offsets are valid only in the identical text
        return [item_id for item_id, text in candidates.items() if text == gold.text]
    if not candidates:
        return []
    # The same clause in another sentence is another question.
    context = normalize_text(candidates.get(gold.item_id or 0) or next(iter(candidates.values())))
    return [item_id for item_id, text in candidates.items() if normalize_text(text) == context]


def _build_external_item(project: Project, text: str) -> Item:
    start = len(text) - len(text.lstrip())
    ranges = [[start, len(text.rstrip())]] if project.unit == Project.Unit.CLAUSE else None
    return Item(project=project, text=text, ranges=ranges, target=0, open_slots=0, status=Item.Status.ASIDE)


def _insert_gold(
    project: Project, gold_by_item_id: dict[int, NewGold], carrier_pool: CarrierSentencePool | None
) -> int:
    rng, in_corpus_count = Random(f"{project.seed} {project.gold.count()}"), 0
    real_clause_answers, scheme_version = [], project.scheme_version
    for batch in split_into_batches(gold_by_item_id, ID_BATCH_SIZE):
        items, rows = project.items.in_bulk(batch), []
        for item_id in batch:
            gold, item = gold_by_item_id[item_id], items[item_id]
            in_corpus_count += item.document_id is not None
            displayed = (item.text, item.ranges)
            if carrier_pool and is_whole_sentence(*displayed):
                displayed = (
                    carrier_pool.embed_clause(item.text, item.genre, format_label(project.scheme, gold.right[0]), rng)
                    or displayed
                )
            elif carrier_pool:
                real_clause_answers.append(gold.right[0])
            correct_answers = msgspec.to_builtins(list(gold.right))
            origin_values = (gold.origin_id, correct_answers, gold.reason) if gold.origin_id else (None, None, "")
            derived_values = (compute_text_digest(item.text), scheme_version, generate_gold_position(rng))
            rows.append(
                (item_id, project.pk, correct_answers, gold.reason, *displayed, *origin_values, *derived_values)
            )
        insert_rows(Gold, GOLD_COLUMNS, rows)
    if real_clause_answers:
        _move_gold_to_reserve(project, real_clause_answers)
    return in_corpus_count


def _move_gold_to_reserve(project: Project, answers: Sequence[Answer]) -> None:
    """For each of `answers`, move one embedded gold item with that answer to the reserve.

    The reserve is for workers who have seen all other gold.
    """
    remaining_counts, reserve_ids = Counter(map(encode_answer, answers)), []
    embedded_gold = project.gold_in_use.filter(position__gt=0).exclude(text=F("item__text"))
    for item_id, correct_answers in embedded_gold.order_by("-position").values_list("pk", "answers"):
        if remaining_counts[answer := encode_answer(decode_answer(correct_answers[0]))]:
            remaining_counts[answer] -= 1
            reserve_ids.append((item_id,))
    sql.execute_many("UPDATE annotation_gold SET position = -position WHERE item_id = %s", reserve_ids)
