from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from annotation.models import Item, Project
from annotation.permissions import project_lead_required
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.schemes.answers import Answer, decode_answer, get_labels
from crowdgold_core.schemes.loading import serialize_scheme
from crowdgold_core.scoring.outcome import Outcome
from crowdgold_core.ui.pagination import PAGE_SIZE, paginate_by_key, parse_page_request
from crowdgold_core.ui.parameters import parse_unsigned_int
from quality.models import Result
from quality.selectors.adjudication_queue import count_adjudication_queue, get_adjacent_item_id, get_adjudication_items
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.adjudication.cases import get_adjudication_case, get_queue_reason


class AdjudicationQueueRow(NamedTuple):
    item: Item
    outcome: Outcome
    answer: Answer  # the adjudication, if there is one
    labels: Sequence[str]
    reason: str


@project_lead_required
def list_adjudication_queue(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    shows_adjudicated = "settled" in request.GET
    if shows_adjudicated:
        items = Item.objects.filter(pk__in=project.rulings.values("pk"))
    else:
        cursor, backwards = parse_page_request(request)
        items = get_adjudication_items(project, PAGE_SIZE + 1, cursor, forwards=not backwards)
    page = paginate_by_key(request, items.select_related("doubt", "gold", "ruling__author"))
    outcomes = {
        item_outcome.item_id: item_outcome.outcome
        for item_outcome in OutcomeCalculator(project).compute_outcomes([item.pk for item in page])
    }
    context = {
        "project": project,
        "settled": shows_adjudicated,
        "page": page,
        "rows": [_build_row(project, item, outcomes[item.pk]) for item in page],
        "waiting": count_adjudication_queue(project),
        "rulings": project.rulings.count(),
        "first": get_adjacent_item_id(project),
        "unfinished": project.results.filter(state=Result.State.PENDING, counted__gte=2, item__status="open").exists(),
        "last": _get_last_action(request, project),
    }
    return render(request, "quality/disagreements.html", context)


def _build_row(project: Project, item: Item, outcome: Outcome) -> AdjudicationQueueRow:
    answer = decode_answer(item.ruling.answer) if hasattr(item, "ruling") else outcome.answer
    return AdjudicationQueueRow(
        item, outcome, answer or (), get_labels(project.scheme, answer or ()), get_queue_reason(item, outcome)
    )


@project_lead_required
def show_adjudication_case(request: AuthenticatedRequest, project: Project, item_id: int) -> HttpResponse:
    case = get_adjudication_case(project, get_object_or_404(project.items, pk=item_id))
    next_id, previous_id = (
        get_adjacent_item_id(project, item_id),
        get_adjacent_item_id(project, item_id, forwards=False),
    )
    queue_url = reverse("project-adjudicate", args=[project.pk])
    config = {
        "scheme": serialize_scheme(case.scheme),
        "hasSpans": case.scheme.has_spans,
        "text": case.item.text,
        "language": project.corpus.language,
        "answer": msgspec.to_builtins(case.start),
        "others": [
            {"name": case_judgment.name, "answer": msgspec.to_builtins(case_judgment.answer)}
            for case_judgment in case.judgments
            if not case_judgment.tainted
        ],
        "votes": case.outcome.decision.votes,
        "stamp": case.stamp,
        "item": item_id,
        "checkUrl": reverse("span-check", args=[project.pk]),
        "rulingUrl": reverse("api-ruling", args=[project.pk, item_id]),
        "onwardUrl": reverse("project-adjudicate-item", args=[project.pk, next_id]) if next_id else queue_url,
    }
    context = {
        "project": project,
        "scheme": project.scheme,
        "case": case,
        "labels": get_labels(project.scheme, decode_answer(case.ruling.answer) if case.ruling else ()),
        "following": next_id,
        "previous": previous_id,
        "waiting": count_adjudication_queue(project),
        "fresh_workers": project.workers.filter(state="active", user__isnull=False)
        .exclude(pk__in=[judgment.worker_id for judgment in case.judgments])
        .exists(),
        "last": _get_last_action(request, project),
        "config": config,
    }
    return render(request, "quality/adjudicate.html", context)


def _get_last_action(request: AuthenticatedRequest, project: Project) -> dict[str, Any] | None:
    """Return the lead's action on the previous page, so that they can undo it."""
    for action, url_name in (("ruled", "api-ruling"), ("asked", "api-more-judgments")):
        if not (item_id := parse_unsigned_int(request.GET.get(action, ""))):
            continue
        item = project.items.select_related("ruling").filter(pk=item_id).first()
        adjudication = getattr(item, "ruling", None)
        if item and (adjudication if action == "ruled" else item.open_slots > 0):
            labels = get_labels(project.scheme, decode_answer(adjudication.answer)) if adjudication else ()
            return {
                "step": action,
                "item": item,
                "labels": labels,
                "url": reverse(url_name, args=[project.pk, item.pk]),
            }
    return None
