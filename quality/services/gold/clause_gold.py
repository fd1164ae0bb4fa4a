"""Derives a clause project's gold, and the labels of its single-clause sentences, from its sentence project."""

from random import Random
from typing import NamedTuple

from annotation.models import Project
from annotation.selectors.item_samples import sample_real_items
from annotation.services.assignment.item_queue import ID_BATCH_SIZE, update_item_queue_state
from annotation.services.assignment.lock import lock_project
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.gold.embedding import CarrierSentencePool
from annotation.services.recomputations import schedule_item_recomputation
from corpus.services.documents import normalize_text
from crowdgold_core.accounts.models import User
from crowdgold_core.batching import split_into_batches
from crowdgold_core.db import sql
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.exceptions import UserError
from crowdgold_core.scoring.outcome import Outcome
from crowdgold_core.ui.formatting import format_count
from quality.models import Result
from quality.selectors.outcomes import OutcomeCalculator, iterate_id_batches
from quality.services.gold.sources import get_sentence_answers

MAX_CLAUSE_GOLD_COUNT = 5_000
CARRIER_SAMPLE_SIZE = 30_000  # corpus clauses to sample, so that few sentences carry two gold items


class SingleClauseSentence(NamedTuple):
    """A sentence of one clause, as an item of each project."""

    clause_item: int
    sentence_item: int
    text: str


class ClauseGoldResult(NamedTuple):
    gold: int
    left_out: int  # all single-clause sentences, including the gold

    def __str__(self) -> str:
        inheritance_text = format_count(
            self.left_out, "single-clause sentence carries its", "single-clause sentences carry their"
        )
        return f"Added {format_count(self.gold, 'gold item')}. {inheritance_text} sentence's label."


def derive_clause_gold(
    project: Project, source: Project, actor: User | None, max_count: int = MAX_CLAUSE_GOLD_COUNT
) -> ClauseGoldResult:
    """Add the agreed single-clause sentences of `source` to the gold of `project`, up to `max_count` in total.

    It is safe to repeat: a later call adds the sentences that have been agreed since.
    """
    validate_source_project(project, source)
    with read_snapshot():
        sentences = _find_single_clause_sentences(project, source)
        sentence_ids = [sentence.sentence_item for sentence in sentences]
        answers = get_sentence_answers(project, OutcomeCalculator(source), sentence_ids)
        gold_texts = {
            normalize_text(gold_text)
            for gold_text in project.gold.filter(origin__project=source).values_list("item__text", flat=True)
        }
        adjudicated_ids = set(project.rulings.values_list("pk", flat=True))
        disputed_ids = {
            item_outcome.item_id
            for item_outcome in OutcomeCalculator(source).iterate_outcomes(sentence_ids)
            if not _is_undisputed(item_outcome.outcome)
        }
    if not sentences:
        raise UserError(f"No sentence of {source.name!r} is a single clause, so it has no gold to give.")
    rng = Random(project.seed)
    agreed_sentences = [sentence for sentence in sentences if answers[sentence.sentence_item].right]
    agreed_sentences = [sentence for sentence in agreed_sentences if sentence.clause_item not in adjudicated_ids]
    rng.shuffle(agreed_sentences)
    agreed_sentences.sort(key=lambda sentence: sentence.sentence_item in disputed_ids)
    sentences_by_text: dict[str, SingleClauseSentence] = {}  # a text is gold once, however often the corpus holds it
    for sentence in agreed_sentences:
        sentences_by_text.setdefault(normalize_text(sentence.text), sentence)
    selected_sentences = [sentence for text, sentence in sentences_by_text.items() if text not in gold_texts][
        : max(0, max_count - len(gold_texts))
    ]
    _set_source(project, source)
    _link_to_sentences(project, sentences)
    new_gold = [
        NewGold(
            sentence.text,
            *answers[sentence.sentence_item],
            item_id=sentence.clause_item,
            origin_id=sentence.sentence_item,
        )
        for sentence in selected_sentences
    ]
    return ClauseGoldResult(
        add_gold(project, new_gold, actor, _build_carrier_pool(project, source)).added, len(sentences)
    )


def validate_source_project(project: Project, source: Project) -> None:
    """Raise `UserError` unless the clause project `project` can inherit from the sentence project `source`."""
    if project.unit != Project.Unit.CLAUSE or source.unit != Project.Unit.SENTENCE:
        raise UserError("Gold passes from a sentence project to a clause project, and these are not such a pair.")
    if project.corpus_id != source.corpus_id:
        raise UserError(f"{project.name!r} and {source.name!r} are on different corpora.")
    if project.source_id not in (None, source.pk):
        raise UserError(f"{project.name!r} already takes its labels from {project.source}.")
    clause_scheme, sentence_scheme = project.scheme, source.scheme
    if not (clause_scheme.label_attribute and sentence_scheme.label_attribute):
        raise UserError("Gold passes only between projects whose schemes are lists of labels.")
    if missing_labels := set(sentence_scheme.labels) - set(clause_scheme.labels):
        raise UserError(f"{source.name!r} has labels that {project.name!r} lacks: {', '.join(sorted(missing_labels))}.")
    if sentence_scheme.label_attribute.multiple != clause_scheme.label_attribute.multiple:
        raise UserError("One of these projects takes several labels an item, and the other takes one.")


def _find_single_clause_sentences(project: Project, source: Project) -> list[SingleClauseSentence]:
    rows = sql.fetch_rows(
        "SELECT c.id, s.id, s.text FROM annotation_item c"
        " JOIN corpus_segment clause ON clause.id = c.segment_id"
        " JOIN annotation_item s ON s.segment_id = clause.parent_id AND s.project_id + 0 = %s"
        " WHERE c.project_id = %s AND NOT EXISTS"
        "  (SELECT 1 FROM corpus_segment other WHERE other.parent_id = clause.parent_id AND other.id <> clause.id)"
        " ORDER BY s.id",
        [source.pk, project.pk],
    )
    return list(map(SingleClauseSentence._make, rows))


def _is_undisputed(outcome: Outcome) -> bool:
    return not outcome.agreed or (len(outcome.decision.votes) == 1 and len(outcome.counted) > 2)


def _set_source(project: Project, source: Project) -> None:
    """Check the schemes again under both locks, since the clause scheme follows only later changes to the source's."""
    with lock_project(project.pk), lock_project(source.pk):
        project.refresh_from_db()
        source.refresh_from_db()
        validate_source_project(project, source)
        project.source, project.simulated = source, project.simulated or source.simulated
        project.save(update_fields=["source", "simulated"])


def _link_to_sentences(project: Project, sentences: list[SingleClauseSentence]) -> None:
    """Exclude the clause items of `sentences` from assignment, and make them inherit their sentence's label."""
    for batch in split_into_batches(sentences, ID_BATCH_SIZE):
        with lock_project(project.pk) as queue:
            sql.execute_many(
                "UPDATE annotation_item SET source_id = %s WHERE id = %s",
                [(sentence.sentence_item, sentence.clause_item) for sentence in batch],
            )
            item_ids = [sentence.clause_item for sentence in batch]
            update_item_queue_state(queue, item_ids)
            schedule_item_recomputation(project.pk, item_ids)


def _build_carrier_pool(project: Project, source: Project) -> CarrierSentencePool:
    corpus_items = sample_real_items(project, CARRIER_SAMPLE_SIZE)
    labels: dict[str, str] = {}
    for document_ids in iterate_id_batches(sorted({item.document_id or 0 for item in corpus_items})):
        results = Result.objects.filter(item__document__in=document_ids).values_list("project", "item__text", "label")
        labels |= {text: label for project_id, text, label in results if project_id == source.pk}
    return CarrierSentencePool(corpus_items, labels)
