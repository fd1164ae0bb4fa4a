from django.conf import settings
from django.db import models

from corpus.nlp.sentences import get_primary_language
from crowdgold_core import limits


class Corpus(models.Model):
    name = models.CharField(max_length=limits.MAX_NAME_LENGTH, unique=True)
    language = models.CharField(max_length=35, default="en")
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL, related_name="corpora"
    )
    created_at = models.DateTimeField(auto_now_add=True)
    splitter = models.CharField(
        max_length=limits.MAX_NAME_LENGTH, blank=True, default="", help_text="That cut its clauses."
    )
    # Set when deletion starts: a large corpus is purged in many short transactions.
    deleting = models.BooleanField(default=False)

    # Totals of the complete uploads, so that no page counts a million rows.
    last_document_id = models.PositiveBigIntegerField(default=0)
    document_count = models.PositiveIntegerField(default=0)
    sentence_count = models.PositiveIntegerField(default=0)
    split_count = models.PositiveIntegerField(default=0, help_text="Sentences that have clauses.")
    clause_count = models.PositiveIntegerField(default=0)
    genres = models.JSONField(default=dict, help_text="Documents in each genre.")
    # PostgreSQL does not keep the order of a JSON object's keys, so the order of Document.columns is stored here.
    column_names = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "corpora"

    def __str__(self) -> str:
        return self.name

    @property
    def is_english(self) -> bool:
        return get_primary_language(self.language) == "en"


class Upload(models.Model):
    """One import. Its rows are written in short transactions, and are invisible until it is complete."""

    corpus = models.ForeignKey(Corpus, on_delete=models.CASCADE, related_name="uploads")
    complete = models.BooleanField(default=False)
    made_corpus = models.BooleanField(default=False, help_text="If it fails, the corpus goes with it.")
    key = models.CharField(max_length=64, null=True, unique=True, help_text="Lets a job that runs twice import once.")
    report = models.JSONField(default=dict)
    misfits = models.JSONField(default=list, help_text="The user's clauses that fit nowhere.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"upload {self.pk}"
