from rest_framework import serializers

from corpus.models import Corpus, Document
from crowdgold_core import limits


def build_ranges_field() -> serializers.ListField:
    pair = serializers.ListField(child=serializers.IntegerField(min_value=0), min_length=2, max_length=2)
    return serializers.ListField(child=pair, max_length=limits.MAX_MARKS, help_text="Code points in the sentence.")


class CorpusSerializer(serializers.ModelSerializer):
    name = serializers.CharField(max_length=limits.MAX_NAME_LENGTH)
    genres = serializers.DictField(child=serializers.IntegerField(), read_only=True)
    column_names = serializers.ListField(child=serializers.CharField(), read_only=True)

    class Meta:
        model = Corpus
        read_only_fields = ["id", "created_at", "document_count", "sentence_count", "split_count", "clause_count"]
        fields = ["name", "language", *read_only_fields, "genres", "column_names"]


class DocumentSerializer(serializers.ModelSerializer):
    class Meta:
        model = Document
        fields = ["id", "external_id", "text", "genre", "columns"]


class ClauseSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    ranges = build_ranges_field()
    origin = serializers.CharField(help_text="splitter, file or lead")


class SentenceSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    document_id = serializers.IntegerField()
    external_id = serializers.CharField()
    number = serializers.IntegerField()
    text = serializers.CharField()
    genre = serializers.CharField()
    clauses = ClauseSerializer(many=True)


class SentenceQuerySerializer(serializers.Serializer):
    q = serializers.CharField(source="query", required=False, allow_blank=True, help_text="A piece of text, or an id.")
    genre = serializers.CharField(required=False, allow_blank=True)
    after = serializers.CharField(required=False, allow_blank=True, help_text="The last page's `after`.")
    size = serializers.IntegerField(min_value=1, max_value=1000, default=100)


class SentencePageSerializer(serializers.Serializer):
    results = SentenceSerializer(many=True, source="sentences")
    after = serializers.CharField(help_text="Empty on the last page. A search may give short pages before that.")


class SplitSerializer(serializers.Serializer):
    clauses = serializers.ListField(child=build_ranges_field(), max_length=limits.MAX_MARKS)


class CorpusImportSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(), required=False)
    clauses = serializers.FileField(required=False, help_text="Your own clauses: sentence_id, text.")
    text_column = serializers.CharField(required=False, help_text="By header, or by number from 1.")
    id_column = serializers.CharField(required=False)
    genre_column = serializers.CharField(required=False)
    header = serializers.BooleanField(allow_null=True, default=None)
    encoding = serializers.CharField(required=False, max_length=40)
    split_sentences = serializers.BooleanField(default=False)
    clean = serializers.BooleanField(default=False)
    documents = serializers.ChoiceField(["line", "paragraph", "file"], required=False)
