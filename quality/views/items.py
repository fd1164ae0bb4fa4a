"""The item list, and one item's page."""

from typing import Any

import msgspec
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from annotation.models import Project
from annotation.permissions import project_lead_required
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.schemes.answers import decode_answer, format_label
from crowdgold_core.schemes.loading import serialize_scheme
from crowdgold_core.scoring.trust import FULL_CREDIT
from crowdgold_core.ui.pagination import paginate_by_key
from quality.api.serializers.item_query import parse_item_query
from quality.dashboards.item_detail import get_item_detail
from quality.dashboards.item_list import search_items

MAX_GENRE_CHOICES = 200
STATE_LABELS = {"decided": "With a label", "split": "No agreement", "pending": "Too few judgments"}
# The filters that only links from the dashboards set, with their descriptions.
FILTER_DESCRIPTIONS = {
    "status": "status {}",
    "how": "decided as {}",
    "top": "top label {}",
    "agreeing": "two agree: {}",
    "measured": "with two judgments",
    "voted": "a vote for {}",
    "also": "another for {}",
    "earlier": "earlier label {}",
    "sentence": "sentence label {}",
    "worker": "judged by {}",
    "said": "who said {}",
    "missed": "missed gold",
    "since": "finished from {}",
    "until": "finished by {}",
}


@project_lead_required
def list_items(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    page, is_truncated = search_items(project, request.GET)
    context = {
        "project": project,
        "page": page,
        "cut_short": is_truncated,
        "asked": request.GET,
        "narrowed": _describe_active_filters(request, project),
        "genres": _include_selected_choice(
            sorted(filter(None, project.corpus.genres))[:MAX_GENRE_CHOICES], request.GET.get("genre")
        ),
        "labels": _include_selected_choice(list(project.scheme.labels), request.GET.get("label")),
        "states": STATE_LABELS,
    }
    return render(request, "quality/dashboards/items.html", context)


@project_lead_required
def show_item(request: AuthenticatedRequest, project: Project, item_id: int) -> HttpResponse:
    item_detail, scheme = get_item_detail(project, get_object_or_404(project.items, pk=item_id)), project.scheme
    page, gold = paginate_by_key(request, item_detail.judgments), getattr(item_detail.item, "gold", None)
    outcome = item_detail.entry.judged.outcome
    context = {
        "project": project,
        "story": item_detail,
        "item": item_detail.item,
        "outcome": outcome,
        "page": page,
        "judgments": [(judgment, decode_answer(judgment.answer)) for judgment in page],
        "counted": item_detail.counted,
        "votes": sorted(outcome.decision.votes.items(), key=lambda vote: -vote[1]),
        "columns": list(item_detail.entry.columns.items()),
        "full_credit": FULL_CREDIT,
        "gold": gold if gold and not gold.retired else None,
        "right": [format_label(scheme, answer) for answer in gold.right] if gold else [],
    }
    if not scheme.labels:
        answers = {str(judgment.pk): judgment.answer for judgment in page}
        answers |= {"outcome": msgspec.to_builtins(outcome.answer), "gold": gold.answers[0] if gold else None}
        text = {"text": item_detail.item.text, "language": project.corpus.language}
        context["drawn"] = {"scheme": serialize_scheme(scheme), **text, "answers": answers}
    return render(request, "quality/dashboards/item.html", context)


def _include_selected_choice(choices: list[str], selected: str | None) -> list[str]:
    return [*choices, selected] if selected and selected not in choices else choices


def _describe_active_filters(request: AuthenticatedRequest, project: Project) -> list[dict[str, Any]]:
    active_filters = []
    for name, description in FILTER_DESCRIPTIONS.items():
        if value := request.GET.get(name, "").strip():
            other_parameters = request.GET.copy()
            for removed_name in (name, "after", "before"):
                other_parameters.pop(removed_name, None)
            display_value = (
                get_object_or_404(project.workers, pk=parse_item_query(request.GET)[name])
                if name == "worker"
                else value
            )
            active_filters.append(
                {
                    "name": name,
                    "value": value,
                    "text": description.format(display_value),
                    "without": other_parameters.urlencode(),
                }
            )
    return active_filters
