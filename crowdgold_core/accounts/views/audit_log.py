from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from crowdgold_core.accounts.audit_titles import get_action_title
from crowdgold_core.accounts.models import AuditEvent
from crowdgold_core.accounts.permissions import admin_required
from crowdgold_core.ui.pagination import paginate_by_key


class AuditLogFilterForm(forms.Form):
    action = forms.ChoiceField(required=False)
    who = forms.CharField(required=False)
    project = forms.IntegerField(required=False, min_value=1, label="Project number")


@admin_required
def list_audit_events(request: HttpRequest) -> HttpResponse:
    filter_form = AuditLogFilterForm(request.GET)
    actions = AuditEvent.objects.values_list("action", flat=True).distinct().order_by("action")
    choices = [(action, get_action_title(action)) for action in actions]
    filter_form.fields["action"].choices = [("", "Any"), *choices]  # type: ignore[attr-defined]
    filter_form.full_clean()
    events = AuditEvent.objects.select_related("actor")
    if action := filter_form.cleaned_data.get("action"):
        events = events.filter(action=action)
    if actor_name := filter_form.cleaned_data.get("who"):
        events = events.filter(Q(actor__username__icontains=actor_name) | Q(actor__name__icontains=actor_name))
    if project_id := filter_form.cleaned_data.get("project"):
        events = events.filter(project_id=project_id)
    page = paginate_by_key(request, events, order="-id")
    return render(request, "accounts/audit_log.html", {"filters": filter_form, "page": page})
