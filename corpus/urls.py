"""Routes of the corpus app's pages."""

from django.urls import path

from corpus.views import corpora, uploads

urlpatterns = [
    path("corpora/", corpora.list_corpora, name="corpora"),
    path("corpora/<int:corpus_id>/", corpora.show_corpus, name="corpus"),
    path("corpora/<int:corpus_id>/clauses/", corpora.show_clause_editor, name="corpus-clauses"),
    path("corpora/<int:corpus_id>/clauses/cut/", corpora.start_clause_splitting, name="corpus-cut"),
    path(
        "corpora/<int:corpus_id>/imports/<int:upload_id>/misfits.csv",
        corpora.download_unmatched_clauses,
        name="corpus-misfits",
    ),
    path("corpora/<int:corpus_id>/delete/", corpora.submit_corpus_deletion, name="corpus-delete"),
    path("corpora/upload/", uploads.upload_files, name="corpus-upload"),
    path("corpora/upload/<str:token>/", uploads.preview_import, name="corpus-preview"),
]
