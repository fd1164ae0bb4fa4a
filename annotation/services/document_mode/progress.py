"""A worker's progress in document mode, by item and by document."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet

from annotation.models import Item, Judgment, Worker
from annotation.selectors.misses import get_missed_judgments, serialize_misses
from corpus.models import Document


class DocumentProgress(NamedTuple):
    document: Document
    items: int
    submitted: int
    drafts: int


def get_document_progress(worker: Worker, documents: Sequence[Document]) -> list[DocumentProgress]:
    def count_by_document(rows: QuerySet[Any], document_field: str) -> Counter[int]:
        matching_rows = rows.filter(**{f"{document_field}__in": [document.pk for document in documents]})
        return Counter(dict(matching_rows.values_list(document_field).annotate(Count("pk"))))

    item_counts = count_by_document(Item.objects.filter(project=worker.project_id), "document")
    submitted_counts = count_by_document(worker.judgments.filter(version=1), "item__document")
    draft_counts = count_by_document(worker.drafts.filter(submitted=False), "item__document")
    return [
        DocumentProgress(document, item_counts[document.pk], submitted_counts[document.pk], draft_counts[document.pk])
        for document in documents
    ]


def serialize_item_states(worker: Worker, items: Sequence[Item]) -> list[dict[str, Any]]:
    """Return each of `items` with the worker's draft and answer versions.

    Nothing identifies a gold item until it has been answered.
    """
    drafts = {draft.item_id: draft for draft in worker.drafts.filter(item__in=items)}
    versions: dict[int, list[Judgment]] = defaultdict(list)
    for judgment in worker.judgments.filter(item__in=items).order_by("version"):
        versions[judgment.item_id].append(judgment)
    missed_judgments = list(get_missed_judgments(worker).filter(item__in=items))
    miss_by_item = dict(
        zip((miss.item_id for miss in missed_judgments), serialize_misses(worker, missed_judgments), strict=True)
    )
    item_states = []
    for item in items:
        draft = drafts.get(item.pk)
        item_states.append(
            {
                "id": item.pk,
                "text": item.text,
                "draft": json.loads(draft.state) if draft else None,
                "revision": draft.revision if draft else 0,
                "changed": bool(draft and not draft.submitted),
                "final": any(judgment.as_gold for judgment in versions[item.pk]),
                "miss": miss_by_item.get(item.pk),
                "versions": [{"answer": version.answer, "at": version.submitted_at} for version in versions[item.pk]],
            }
        )
    return item_states
