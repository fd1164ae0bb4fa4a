from django.db import models

from corpus.models.corpora import Corpus, Upload
from crowdgold_core import limits


class Document(models.Model):
    """An imported text. It is immutable, because every range and annotation stores offsets into it."""

    corpus = models.ForeignKey(Corpus, on_delete=models.CASCADE, related_name="documents", db_index=False)
    upload = models.ForeignKey(Upload, on_delete=models.CASCADE, related_name="documents")
    external_id = models.CharField(max_length=limits.MAX_NAME_LENGTH, blank=True, default="")
    text = models.TextField()
    genre = models.CharField(max_length=limits.MAX_NAME_LENGTH, blank=True, default="")
    columns = models.JSONField(default=dict, help_text="The row's other columns, by name.")
    digest = models.BigIntegerField(default=0, help_text="Of the text, to find duplicates.")

    class Meta:
        indexes = [
            models.Index(fields=["corpus", "id"], name="document_in_order"),
            models.Index(fields=["corpus", "digest"], name="document_by_digest"),
            models.Index(fields=["corpus", "external_id"], name="document_by_external_id"),
        ]

    def __str__(self) -> str:
        return self.external_id or f"document {self.pk}"


class Segment(models.Model):
    """A sentence, as one range of code points in its document, or a clause, as ranges in its sentence."""

    class Kind(models.TextChoices):
        SENTENCE = "sentence"
        CLAUSE = "clause"

    class Origin(models.TextChoices):
        FILE = "file"
        SPLITTER = "splitter"
        LEAD = "lead"

    document = models.ForeignKey(Document, on_delete=models.CASCADE, related_name="segments")
    kind = models.CharField(max_length=8, choices=Kind)
    parent = models.ForeignKey("self", null=True, blank=True, on_delete=models.CASCADE, related_name="clauses")
    number = models.PositiveIntegerField(help_text="From 1, in reading order, within the document or the sentence.")
    ranges = models.JSONField()
    origin = models.CharField(max_length=8, choices=Origin, default=Origin.FILE)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(kind="sentence", parent__isnull=True)
                | models.Q(kind="clause", parent__isnull=False),
                name="only_a_clause_has_a_sentence",
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.number}"
