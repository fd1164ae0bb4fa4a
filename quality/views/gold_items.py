"""Views that create gold one item at a time, and show one gold item."""

from typing import Any
from urllib.parse import urlencode

import msgspec
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.models import Gold, Item, Project
from annotation.permissions import project_lead_required
from crowdgold_core import limits
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import decode_answer
from crowdgold_core.schemes.loading import serialize_scheme
from crowdgold_core.ui.pagination import paginate_by_key
from crowdgold_core.ui.parameters import parse_unsigned_int
from quality.forms.gold import get_text_field, parse_answers_field
from quality.selectors import gold_pool
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.gold.additions import add_lead_gold, build_new_gold
from quality.services.gold.disputes import annotate_worker_answers
from quality.services.gold.versions import are_equivalent, decode_gold_version, get_gold_version

MAX_LISTED_ROWS = 100


@project_lead_required
def list_gold_candidates(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    search = request.GET.get("q", "")
    page = paginate_by_key(request, gold_pool.get_gold_candidates(project, search).select_related("result"))
    context = {"project": project, "page": page, "search": search, "query": _build_query_string(q=search)}
    return render(request, "quality/gold/pick.html", context)


@project_lead_required
def redirect_to_first_candidate(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    return redirect(_get_next_candidate_url(project, request.GET.get("q", "")))


def _get_next_candidate_url(project: Project, search: str, after_id: int = 0, added_id: int | None = None) -> str:
    if item_id := gold_pool.get_next_candidate_id(project, search, after_id):
        return reverse("project-gold-item", args=[project.pk, item_id]) + _build_query_string(q=search, added=added_id)
    return reverse("project-gold", args=[project.pk])


def _build_query_string(**values: object) -> str:
    parameters = {name: value for name, value in values.items() if value}
    return f"?{urlencode(parameters)}" if parameters else ""


@project_lead_required
def create_gold_from_text(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    text = get_text_field(request.POST, "text")
    if request.method == "POST" and _add_submitted_gold(request, project, text):
        messages.success(request, "Added. Type another, or go back to the pool.")
        return redirect("project-gold-new", project.pk)
    return _render_gold_editor(request, project, "write", text, [], {"text": text})


@project_lead_required
def edit_gold_item(request: AuthenticatedRequest, project: Project, item_id: int) -> HttpResponse:
    item = get_object_or_404(project.items, pk=item_id)
    if gold := project.gold.filter(pk=item_id).first():
        if request.method == "POST":
            messages.error(request, "This item became gold meanwhile, with the answer below. Yours was not saved.")
        return _render_gold_editor(
            request, project, "edit", item.text, gold.answers, _build_gold_context(project, gold)
        )
    search = request.GET.get("q", "")
    if request.method == "POST" and _add_submitted_gold(request, project, item):
        return redirect(_get_next_candidate_url(project, search, item_id, added_id=item_id))
    added_id = parse_unsigned_int(request.GET.get("added", ""))
    outcome = OutcomeCalculator(project).compute_outcomes([item_id])[0].outcome
    context = {
        "item": item,
        "votes": outcome.decision.votes,
        "adjudication": outcome.answer if outcome.how == "adjudicated" else None,
        "search": search,
        "skip_url": _get_next_candidate_url(project, search, item_id),
        "last": project.gold.filter(pk=added_id).first() if added_id else None,
    }
    return _render_gold_editor(request, project, "label", item.text, [], context)


def _add_submitted_gold(request: AuthenticatedRequest, project: Project, subject: Item | str) -> bool:
    try:
        submitted_gold = build_new_gold(
            project, subject, parse_answers_field(request.POST), get_text_field(request.POST, "reason")
        )
        result = add_lead_gold(project, [submitted_gold], request.user)
        if not result.added.added:
            raise UserError(" ".join(["This text is in the pool already, in use or retired.", *result.notes[1:]]))
    except UserError as error:
        messages.error(request, str(error))
        return False
    for note in result.notes:
        messages.warning(request, note)
    return True


def _build_gold_context(project: Project, gold: Gold) -> dict[str, Any]:
    judgments = gold.item.judgments.filter(as_gold=True, superseded=False).select_related("worker")
    changes = gold.changes.select_related("author").order_by("-pk")[:MAX_LISTED_ROWS]
    return {
        "item": gold.item,
        "gold": gold,
        "base": msgspec.json.encode(get_gold_version(gold)).decode(),
        "source_answers": _get_differing_source_answers(project, gold),
        "entry": gold_pool.get_gold_entries(project, [gold])[0],
        "judgments": judgments.order_by("credit", "-pk")[:MAX_LISTED_ROWS],
        "feedback": annotate_worker_answers(gold.item.feedback.order_by("-open", "-pk"))[:MAX_LISTED_ROWS],
        "changes": [
            (change, decode_gold_version(change.before), decode_gold_version(change.after)) for change in changes
        ],
    }


def _get_differing_source_answers(project: Project, gold: Gold) -> dict[str, Any] | None:
    """Return the answers that the origin of `gold` gives, if a lead's edit overrides them."""
    source_answers = [decode_answer(answer) for answer in gold.origin_answers or ()]
    if gold.retired or not source_answers or are_equivalent(project.scheme, gold.right, source_answers):
        return None
    return {"right": source_answers, "json": msgspec.json.encode(source_answers).decode()}


def _render_gold_editor(
    request: AuthenticatedRequest,
    project: Project,
    template_name: str,
    text: str,
    correct_answers: object,
    context: dict[str, Any],
) -> HttpResponse:
    """Render the editor for `correct_answers`. After a validation error it holds the submitted values."""
    form_data = QueryDict() if "gold" in context else request.POST
    config = {
        "scheme": serialize_scheme(project.scheme),
        "hasSpans": project.scheme.has_spans,
        "text": text,
        "language": project.corpus.language,
        "right": parse_answers_field(form_data) or correct_answers,
        "isStored": "gold" in context,
        "checkUrl": reverse("span-check", args=[project.pk]),
    }
    base_context = {
        "project": project,
        "scheme": project.scheme,
        "config": config,
        "reason": context["gold"].reason if "gold" in context else get_text_field(form_data, "reason"),
        "note_length": limits.MAX_NOTE_LENGTH,
        "size": project.gold_in_use.count(),
    }
    status = 400 if request.method == "POST" else 200
    return render(request, f"quality/gold/{template_name}.html", {**base_context, **context}, status=status)
