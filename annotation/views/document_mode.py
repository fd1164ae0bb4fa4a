"""Views for document mode: an invited annotator's document list and document editor."""

from urllib.parse import urlencode

from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from annotation.models import Item, Worker
from annotation.permissions import project_worker_required
from annotation.services.document_mode.permissions import get_block_reason, has_document_mode
from annotation.services.document_mode.progress import get_document_progress, serialize_item_states
from annotation.views.work import build_base_config
from corpus.models import Document
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.ui.pagination import paginate_by_key

ITEMS_PER_PAGE = 100
PREVIEW_LENGTH = 160  # code points of a document that its row shows


def _get_documents(worker: Worker) -> QuerySet[Document]:
    project = worker.project
    if not has_document_mode(project):
        raise Http404("This project is not read as whole documents.")
    return Document.objects.filter(corpus=project.corpus_id, pk__lte=project.queue.last_document).only("external_id")


def _build_item_url(item: Item) -> str:
    """Return the URL of the document page that contains `item`, with its anchor."""
    preceding_items = Item.objects.filter(project=item.project_id, document=item.document_id, pk__lt=item.pk).order_by(
        "pk"
    )
    page_offset = preceding_items.count() // ITEMS_PER_PAGE * ITEMS_PER_PAGE
    query = (
        f"?{urlencode({'after': preceding_items.values_list('pk', flat=True)[page_offset - 1]})}" if page_offset else ""
    )
    return f"{reverse('work-document', args=[item.project_id, item.document_id])}{query}#item-{item.pk}"


@never_cache
@project_worker_required
def list_documents(request: AuthenticatedRequest, worker: Worker) -> HttpResponse:
    page = paginate_by_key(request, _get_documents(worker).annotate(opening=Left("text", PREVIEW_LENGTH)))
    latest_draft = worker.drafts.select_related("item").order_by("saved_at").last()
    resume_url = latest_draft and _build_item_url(latest_draft.item)
    context = {
        "project": worker.project,
        "page": page,
        "rows": get_document_progress(worker, page.rows),
        "resume_url": resume_url,
    }
    return render(request, "annotation/documents.html", context)


@never_cache
@project_worker_required
def annotate_document(request: AuthenticatedRequest, worker: Worker, document_id: int) -> HttpResponse:
    project = worker.project
    current_document = get_object_or_404(_get_documents(worker), pk=document_id)
    page = paginate_by_key(
        request, Item.objects.filter(project=project, document=current_document), size=ITEMS_PER_PAGE
    )
    next_document = _get_documents(worker).filter(pk__gt=current_document.pk).order_by("pk").first()
    config = {
        **build_base_config(worker),
        "checkUrl": reverse("span-check", args=[project.pk]),
        "suggestUrl": reverse("span-suggest", args=[project.pk]) if project.suggestions else None,
        "items": [
            item
            | {
                f"{action}Url": reverse(f"api-work-{action}", args=[project.pk, item["id"]])
                for action in ("draft", "answer")
            }
            for item in serialize_item_states(worker, page.rows)
        ],
    }
    context = {
        "project": project,
        "scheme": project.scheme,
        "document": current_document,
        "following": next_document,
        "page": page,
    }
    context |= {"config": config, "barred": get_block_reason(worker), "worker": worker}
    return render(request, "annotation/document.html", context)
