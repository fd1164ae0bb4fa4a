from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import generics, parsers
from rest_framework.response import Response

from corpus.api import serializers
from corpus.forms import build_import_options
from corpus.models import Corpus
from corpus.selectors.sentences import find_sentence, search_sentences
from corpus.selectors.units import get_visible_documents
from corpus.services import staged_uploads
from corpus.services.clauses import correct_split
from corpus.services.corpora import create_corpus, delete_corpus, get_visible_corpora
from corpus.tasks.clauses import enqueue_clause_splitting
from corpus.tasks.imports import enqueue_corpus_import
from crowdgold_core.accounts.permissions import IsLead
from crowdgold_core.jobs.api.views.jobs import JobSerializer


class BaseCorpusView(generics.GenericAPIView):
    permission_classes = [IsLead]
    serializer_class: Any = serializers.CorpusSerializer
    lookup_url_kwarg = "corpus_id"
    queryset = Corpus.objects.none()  # gives drf-spectacular the model

    def get_queryset(self) -> QuerySet[Corpus]:
        user: Any = self.request.user
        return get_visible_corpora(user)

    def validate_data(self, data: Any) -> dict[str, Any]:
        serializer = self.get_serializer(data=data)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data


class CorpusListView(BaseCorpusView, generics.ListCreateAPIView):
    """Your corpora. A new one is empty until files are imported into it."""

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = create_corpus(**serializer.validated_data, owner=self.request.user)  # type: ignore[arg-type]


class CorpusDetailView(BaseCorpusView, generics.RetrieveDestroyAPIView):
    """A corpus can be deleted while no project uses it."""

    def perform_destroy(self, instance: Corpus) -> None:
        delete_corpus(instance, self.request.user)  # type: ignore[arg-type]


class CorpusImportView(BaseCorpusView):
    parser_classes = [parsers.MultiPartParser]
    serializer_class = serializers.CorpusImportSerializer

    @extend_schema(summary="Import files, all or nothing", responses={202: JobSerializer})
    def post(self, request: Any, corpus_id: int) -> Response:
        corpus, data = self.get_object(), self.validate_data(request.data)
        staged_upload = staged_uploads.stage_upload(request.user, data.get("files", []), data.get("clauses"))
        return Response(
            JobSerializer(
                enqueue_corpus_import(corpus.name, staged_upload, build_import_options(data), request.user)
            ).data,
            status=202,
        )


class DocumentListView(BaseCorpusView):
    @extend_schema(summary="List documents", responses=serializers.DocumentSerializer(many=True))
    def get(self, request: Any, corpus_id: int) -> Response:
        page = self.paginate_queryset(get_visible_documents(self.get_object()))
        return self.get_paginated_response(serializers.DocumentSerializer(page, many=True).data)


class SentenceListView(BaseCorpusView):
    serializer_class = serializers.SentenceQuerySerializer

    @extend_schema(
        summary="List or search sentences, with their clauses",
        parameters=[serializers.SentenceQuerySerializer],
        responses=serializers.SentencePageSerializer,
    )
    def get(self, request: Any, corpus_id: int) -> Response:
        sentence_page = search_sentences(self.get_object(), **self.validate_data(request.query_params))
        return Response(serializers.SentencePageSerializer(sentence_page).data)


class CorpusSplitView(BaseCorpusView):
    @extend_schema(summary="Cut every sentence that has no clauses", request=None, responses={202: JobSerializer})
    def post(self, request: Any, corpus_id: int) -> Response:
        return Response(JobSerializer(enqueue_clause_splitting(self.get_object(), request.user)).data, status=202)


class SentenceClausesView(BaseCorpusView):
    serializer_class = serializers.SplitSerializer

    @extend_schema(summary="Correct a split that no project uses", responses=serializers.SentenceSerializer)
    def put(self, request: Any, corpus_id: int, sentence_id: int) -> Response:
        corpus = self.get_object()
        sentence = find_sentence(corpus, sentence_id)
        if sentence is None:
            raise Http404
        correct_split(corpus, sentence, self.validate_data(request.data)["clauses"], request.user)
        return Response(serializers.SentenceSerializer(find_sentence(corpus, sentence_id)).data)
