"""The view in which a worker reviews and disputes the gold items that they have missed."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from annotation.models import Worker
from annotation.permissions import project_worker_required
from annotation.selectors.misses import get_missed_judgments, serialize_misses
from annotation.views.work import build_base_config
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.ui.pagination import paginate_by_key

PAGE_SIZE = 20


@never_cache
@project_worker_required
def list_misses(request: AuthenticatedRequest, worker: Worker) -> HttpResponse:
    page = paginate_by_key(request, get_missed_judgments(worker), order="-id", size=PAGE_SIZE)
    config = build_base_config(worker) | {"misses": serialize_misses(worker, page.rows)}
    return render(request, "annotation/work_misses.html", {"project": worker.project, "page": page, "config": config})
