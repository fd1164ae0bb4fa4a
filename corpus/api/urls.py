"""Routes of the corpus app's API, under /api/."""

from django.urls import path

from corpus.api.views import corpora

urlpatterns = [
    path("corpora/", corpora.CorpusListView.as_view(), name="api-corpora"),
    path("corpora/<int:corpus_id>/", corpora.CorpusDetailView.as_view(), name="api-corpus"),
    path("corpora/<int:corpus_id>/imports/", corpora.CorpusImportView.as_view(), name="api-corpus-imports"),
    path("corpora/<int:corpus_id>/documents/", corpora.DocumentListView.as_view(), name="api-corpus-documents"),
    path("corpora/<int:corpus_id>/sentences/", corpora.SentenceListView.as_view(), name="api-corpus-sentences"),
    path(
        "corpora/<int:corpus_id>/sentences/<int:sentence_id>/clauses/",
        corpora.SentenceClausesView.as_view(),
        name="api-corpus-split",
    ),
    path("corpora/<int:corpus_id>/clauses/", corpora.CorpusSplitView.as_view(), name="api-corpus-clauses"),
]
