from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from corpus.forms import LANGUAGE_NAMES
from corpus.models import Corpus
from corpus.selectors.sentences import END_CURSOR, search_sentences
from corpus.selectors.units import SentenceRow
from corpus.services.clauses import get_used_sentence_ids
from corpus.services.corpora import delete_corpus, get_dependent_names, get_visible_corpora
from corpus.services.custom_clauses import UNMATCHED_CLAUSE_COLUMNS
from corpus.services.uploads import get_import_report
from corpus.tasks.clauses import enqueue_clause_splitting
from crowdgold_core.accounts.permissions import AuthenticatedRequest, lead_required
from crowdgold_core.ui.downloads import build_csv_download
from crowdgold_core.ui.pagination import KeysetPage, paginate_by_key

MAX_LISTED_IMPORTS = 5
MAX_LISTED_GENRES = 12
MAX_SHOWN_COLUMNS = 12
CLAUSE_EDITOR_PAGE_SIZE = 20
MAX_EDITABLE_SENTENCE_LENGTH = 5_000  # one button per word would freeze the page on a book


def _get_corpus_or_404(request: AuthenticatedRequest, corpus_id: int) -> Corpus:
    return get_object_or_404(get_visible_corpora(request.user), pk=corpus_id)


def _build_sentence_list_context(request: AuthenticatedRequest, corpus: Corpus, size: int) -> dict[str, Any]:
    filters = {name: request.GET.get(name, "").strip() for name in ("genre", "split", "after", "before")}
    sentence_page = search_sentences(corpus, query=request.GET.get("q", "").strip(), size=size, **filters)

    def build_url(**cursor: str) -> str:
        query = request.GET.copy()
        for name in ("after", "before"):
            query.pop(name, None)
        query.update(cursor)
        return f"?{query.urlencode()}"

    previous_url = sentence_page.before and build_url(before=sentence_page.before)
    next_url = sentence_page.after and build_url(after=sentence_page.after)
    return {
        "corpus": corpus,
        "language": LANGUAGE_NAMES.get(corpus.language, corpus.language),
        "uncut": corpus.sentence_count - corpus.split_count,
        "genres": sorted(corpus.genres.items(), key=lambda genre: -genre[1]),
        "page": KeysetPage(sentence_page.sentences, build_url(), previous_url, next_url, build_url(before=END_CURSOR)),
        "search_on_url": sentence_page.cut_short and (previous_url if filters["before"] else next_url),
    }


@lead_required
def list_corpora(request: AuthenticatedRequest) -> HttpResponse:
    page = paginate_by_key(request, get_visible_corpora(request.user).select_related("owner"), order="-id")
    return render(request, "corpus/corpora.html", {"page": page})


@lead_required
def show_corpus(request: AuthenticatedRequest, corpus_id: int) -> HttpResponse:
    corpus = _get_corpus_or_404(request, corpus_id)
    uploads = corpus.uploads.filter(complete=True).defer("misfits").order_by("-pk")[:MAX_LISTED_IMPORTS]
    context: dict[str, Any] = _build_sentence_list_context(request, corpus, 50) | {
        "imports": [(upload, get_import_report(upload)) for upload in uploads],
        "importing": corpus.uploads.filter(complete=False).exists(),
        "projects": get_dependent_names(corpus),
        "shown_genres": f":{MAX_LISTED_GENRES}",
    }
    sentences = context["page"].rows
    column_names = corpus.column_names[:MAX_SHOWN_COLUMNS]
    cells_by_document = _get_extra_cells(corpus, sentences, column_names)
    context |= {
        "has_ids": any(sentence.external_id for sentence in sentences),
        "column_names": column_names,
        "rows": [(sentence, cells_by_document.get(sentence.document_id, [])) for sentence in sentences],
    }
    return render(request, "corpus/corpus.html", context)


def _get_extra_cells(corpus: Corpus, sentences: Sequence[SentenceRow], column_names: list[str]) -> dict[int, list[str]]:
    """Return the values of `column_names` for the documents of `sentences`, by document id."""
    if not column_names:
        return {}
    documents = corpus.documents.filter(pk__in={sentence.document_id for sentence in sentences})
    return {
        document_id: [columns.get(name, "") for name in column_names]
        for document_id, columns in documents.values_list("pk", "columns")
    }


@lead_required
def show_clause_editor(request: AuthenticatedRequest, corpus_id: int) -> HttpResponse:
    corpus = _get_corpus_or_404(request, corpus_id)
    context = _build_sentence_list_context(request, corpus, CLAUSE_EDITOR_PAGE_SIZE)
    used_sentence_ids = get_used_sentence_ids([sentence.id for sentence in context["page"]])
    context["any_used"] = bool(used_sentence_ids)
    context["splits"] = [
        {
            "url": reverse("api-corpus-split", args=[corpus.pk, sentence.id]),
            "name": sentence.external_id,
            "text": sentence.text,
            "clauses": [clause.ranges for clause in sentence.clauses],
            "origin": sentence.clauses[0].origin if sentence.clauses else "",
            "used": sentence.id in used_sentence_ids,
        }
        for sentence in context["page"]
        if len(sentence.text) <= MAX_EDITABLE_SENTENCE_LENGTH
    ]
    context["too_long"] = len(context["page"]) - len(context["splits"])
    return render(request, "corpus/clauses.html", context)


@lead_required
@require_POST
def start_clause_splitting(request: AuthenticatedRequest, corpus_id: int) -> HttpResponse:
    return redirect("job", enqueue_clause_splitting(_get_corpus_or_404(request, corpus_id), request.user).pk)


@lead_required
def download_unmatched_clauses(request: AuthenticatedRequest, corpus_id: int, upload_id: int) -> HttpResponse:
    upload = get_object_or_404(_get_corpus_or_404(request, corpus_id).uploads, pk=upload_id, complete=True)
    return build_csv_download("clauses-that-fit-nowhere.csv", UNMATCHED_CLAUSE_COLUMNS, upload.misfits)


@lead_required
@require_POST
def submit_corpus_deletion(request: AuthenticatedRequest, corpus_id: int) -> HttpResponse:
    corpus = _get_corpus_or_404(request, corpus_id)
    delete_corpus(corpus, request.user)
    messages.success(request, f"Deleted {corpus.name}.")
    return redirect("corpora")
