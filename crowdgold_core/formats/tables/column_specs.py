"""The columns that a caller can request from a table, and the headers that match each."""

import re
from dataclasses import dataclass, replace
from typing import Literal


def normalize_header(header: str) -> str:
    """Return a comparison key under which `Sentence ID`, ` sentence_id ` and `sentenceId` are equal."""
    return re.sub(r"[\W_]+", "", header.casefold())


@dataclass(frozen=True)
class ColumnSpec:
    name: str
    synonyms: tuple[str, ...] = ()  # best first
    required: bool = True
    if_empty: Literal["refuse", "skip", "keep"] = "refuse"

    def make_optional(self) -> "ColumnSpec":
        return replace(self, required=False, if_empty="keep")

    def skip_empty_rows(self) -> "ColumnSpec":
        """Return a copy under which a row with an empty cell in this column is skipped and reported in the notes."""
        return replace(self, if_empty="skip")

    @property
    def headers(self) -> tuple[str, ...]:
        return (self.name, *self.synonyms)


TEXT = ColumnSpec(
    "text",
    (
        *("sentence", "sentence_text", "clause", "clause_text", "texts", "sentences", "content", "body", "full_text"),
        *("tweet_text", "tweet", "review_text", "review", "headline", "utterance", "comment_text", "message"),
        *("comment", "document", "testo", "texte", "texto", "текст"),
    ),
    if_empty="skip",
)
ID = ColumnSpec(
    "id",
    ("sentence_id", "text_id", "document_id", "doc_id", "item_id", "item", "tweet_id", "unit_id", "uid", "identifier"),
)
SENTENCE_ID = ColumnSpec("sentence_id", ("sent_id", "parent_id", "text_id", "document_id", "id"))
GENRE = ColumnSpec("genre", ("genres", "domain", "text_type"))
LABEL = ColumnSpec(
    "label",
    (
        *("labels", "emotion", "answer", "gold_label", "class", "category", "response", "annotation", "judgment"),
        *("judgement", "sentiment"),
    ),
)
REASON = ColumnSpec("reason", ("explanation", "rationale", "why", "gold_reason", "note"))
ITEM = ColumnSpec(
    "item",
    (
        *("item_id", "task", "task_id", "unit_id", "unit", "question", "question_id", "instance", "sentence_id"),
        *("text_id", "document_id", "doc_id", "tweet_id", "hit_id", "id"),
    ),
)
WORKER = ColumnSpec(
    "worker",
    (
        *("worker_id", "annotator", "annotator_id", "rater", "rater_id", "coder", "coder_id", "judge", "performer"),
        *("user", "user_id"),
    ),
)
# Beside a column of clauses, one of sentences holds their context.
CLAUSE_TEXT = replace(TEXT, synonyms=("clause", "clause_text", *TEXT.synonyms))
