"""Views that preview a change of gold and then apply it."""

import msgspec
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.models import Gold, Project
from annotation.permissions import project_lead_required
from crowdgold_core import limits
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import encode_answer
from quality.forms.gold import get_text_field, parse_answers_field
from quality.services.gold.changes import StalePreviewError, change_gold, confirm_gold, get_undo_version
from quality.services.gold.disputes import get_upholding_version
from quality.services.gold.effects import get_visible_effects
from quality.services.gold.previews import MAX_LISTED_CHANGES, preview_gold_change
from quality.services.gold.regrades import count_consequences
from quality.services.gold.versions import GoldVersion, build_revised_version


@project_lead_required
def edit_gold(request: AuthenticatedRequest, project: Project, item_id: int) -> HttpResponse:
    gold = get_object_or_404(project.gold, pk=item_id)
    form_data = request.POST or request.GET
    version = _parse_version(form_data, gold)
    if "stamp" not in request.POST:
        return _render_preview(request, project, gold, version)
    try:
        change = change_gold(
            project,
            gold,
            version,
            request.user,
            version_token=get_text_field(form_data, "stamp"),
            reply=get_text_field(form_data, "reply"),
        )
    except StalePreviewError as error:
        messages.warning(request, f"{error} Nothing was changed. This is what it would do now.")
        return _render_preview(request, project, gold, version, status=409)
    messages.success(request, f"The gold is {'retired' if version.retired else 'changed'}. {change.effect}")
    return redirect("project-gold-item", project.pk, item_id)


def _parse_version(form_data: QueryDict, gold: Gold) -> GoldVersion:
    retired = {"yes": True, "no": False}.get(form_data.get("retired", ""))
    answers, reason = (
        parse_answers_field(form_data),
        get_text_field(form_data, "reason") if "reason" in form_data else None,
    )
    if "base" in form_data:
        # A part that this form did not edit keeps its stored value, which may have changed since it was opened.
        base, edited = _decode_base(form_data["base"]), build_revised_version(gold, answers, reason)
        if set(map(encode_answer, edited.right)) == set(map(encode_answer, base.right)):
            answers = None
        if edited.reason == base.reason:
            reason = None
    return build_revised_version(gold, answers, reason, retired)


def _decode_base(base_json: object) -> GoldVersion:
    try:
        return msgspec.json.decode(str(base_json), type=GoldVersion)
    except (msgspec.DecodeError, RecursionError):
        raise UserError("The field `base` is not a version of this gold. Reload the page.") from None


@project_lead_required
def preview_undo(request: AuthenticatedRequest, project: Project, change_id: int) -> HttpResponse:
    change = get_object_or_404(project.gold_changes, pk=change_id)
    return _render_preview(request, project, change.gold, get_undo_version(change))


@project_lead_required
def preview_upheld_dispute(request: AuthenticatedRequest, project: Project, feedback_id: int) -> HttpResponse:
    dispute = get_object_or_404(project.feedback, pk=feedback_id)
    return _render_preview(request, project, *get_upholding_version(dispute, replaces_answers="instead" in request.GET))


def _render_preview(
    request: AuthenticatedRequest, project: Project, gold: Gold, version: GoldVersion, status: int = 200
) -> HttpResponse:
    change_preview = preview_gold_change(project, gold, version, request.user)
    totals = count_consequences(change_preview.regraded)
    context = {
        "project": project,
        "scheme": project.scheme,
        "gold": gold,
        "preview": change_preview,
        "totals": {name.replace(" ", "_"): count for name, count in totals.items()},
        "regraded": sorted(change_preview.regraded, key=lambda regrade: not regrade.consequences)[:MAX_LISTED_CHANGES],
        "relabelled": change_preview.gained + change_preview.lost + change_preview.changed,
        "answers": msgspec.json.encode(version.right).decode(),
        "contested": gold.item.feedback.filter(kind="contest", open=True).exists(),
        "effects": get_visible_effects(change_preview.effects, request.user),
        "may_correct": change_preview.correction and change_preview.correction.is_allowed(request.user),
        "has_adjudication": hasattr(gold.item, "ruling") and version.right != change_preview.before.right,
        "reply": get_text_field(request.POST, "reply"),
        "note_length": limits.MAX_NOTE_LENGTH,
    }
    return render(request, "quality/gold/preview.html", context, status=status)


@project_lead_required
@require_POST
def confirm_suspect_gold(request: AuthenticatedRequest, project: Project, item_id: int) -> HttpResponse:
    confirm_gold(project, get_object_or_404(project.gold, pk=item_id), request.user)
    messages.success(request, "This gold stands, and will not be flagged again.")
    return redirect("project-gold-item", project.pk, item_id)
