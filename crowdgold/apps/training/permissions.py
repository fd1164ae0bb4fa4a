"""A project's model is visible to that project's leads, and a model trained on uploaded files to its owner."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404

from annotation.permissions import get_managed_projects
from crowdgold.apps.training.models import DoubtedItem, TrainedModel
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.permissions import AuthenticatedRequest, lead_required

ViewFunction = Callable[..., HttpResponseBase]


def get_visible_models(user: User) -> QuerySet[TrainedModel]:
    all_models = TrainedModel.objects.select_related("project")
    return (
        all_models
        if user.is_admin
        else all_models.filter(Q(project__in=get_managed_projects(user)) | Q(project=None, owner=user))
    )


def get_visible_label_errors(user: User, model: TrainedModel) -> QuerySet[DoubtedItem]:
    """Return the suspected label errors of `model` that `user` may see. A second training project has its own leads."""
    return (
        model.doubts.filter(Q(item=None) | Q(item__project__in=get_managed_projects(user)))
        .select_related("item")
        .order_by("pk")
    )


def model_access_required(view: ViewFunction) -> ViewFunction:
    """Decorate `view(request, model)` to load the URL's `model_id`, with a 404 if the lead may not see it."""

    @wraps(view)
    def wrapper(request: AuthenticatedRequest, model_id: int, **kwargs: Any) -> HttpResponseBase:
        return view(request, get_object_or_404(get_visible_models(request.user), pk=model_id), **kwargs)

    return lead_required(wrapper)
