from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from crowdgold.apps.training.forms import PredictionForm
from crowdgold.apps.training.models import TrainedModel
from crowdgold.apps.training.permissions import get_visible_label_errors, model_access_required
from crowdgold.apps.training.selectors.model_metrics import build_metrics_context
from crowdgold.apps.training.services import model_store
from crowdgold.apps.training.services.inference_client import MAX_TEXT_LENGTH
from crowdgold.apps.training.services.label_errors import get_label_error_statuses, send_to_adjudication
from crowdgold.apps.training.tasks.predictions import enqueue_file_prediction
from crowdgold_core.accounts.permissions import AuthenticatedRequest


@model_access_required
def show_model(request: AuthenticatedRequest, model: TrainedModel) -> HttpResponse:
    form = PredictionForm(request.POST, request.FILES) if request.method == "POST" else PredictionForm()
    card = model.card
    if not card.features.grammar:
        del form.fields["by_clause"]
    if form.is_valid():
        return redirect("job", enqueue_file_prediction(model, request.user, **form.cleaned_data).pk)
    level = next((level for level in card.levels if level == request.GET.get("level")), next(iter(card.levels)))
    context = {
        "model": model,
        "card": card,
        "level": level,
        "report": card.levels[level],
        "palette": model.project.scheme.labels if model.project else card.labels,
        "doubts": get_label_error_statuses(get_visible_label_errors(request.user, model).filter(level=level)),
        "form": form,
        "most_characters": MAX_TEXT_LENGTH,
        **build_metrics_context(card.levels[level], card.labels),
    }
    return render(request, "classifier/model.html", context, status=400 if form.errors else 200)


@require_POST
@model_access_required
def submit_label_errors(request: AuthenticatedRequest, model: TrainedModel) -> HttpResponse:
    selected_ids = set(request.POST.getlist("doubt"))
    label_errors = [
        label_error
        for label_error in get_visible_label_errors(request.user, model)
        if str(label_error.pk) in selected_ids
    ]
    if not label_errors:
        messages.warning(request, "Select the items to send first.")
        return redirect("model", model.pk)
    sent_count = send_to_adjudication(model, label_errors, request.user)
    messages.success(request, f"Sent {sent_count} item{pluralize(sent_count)} to adjudication.")
    return redirect("project-adjudicate", label_errors[0].item and label_errors[0].item.project_id)


@model_access_required
def download_model_file(request: AuthenticatedRequest, model: TrainedModel) -> FileResponse:
    return model_store.build_model_file_response(model)


@require_POST
@model_access_required
def submit_model_deletion(request: AuthenticatedRequest, model: TrainedModel) -> HttpResponse:
    model_store.delete_model(model, request.user)
    messages.success(request, f"Deleted the model {model.name}.")
    return redirect(reverse("project-models", args=[model.project_id]) if model.project_id else reverse("models"))
