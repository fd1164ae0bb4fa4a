"""Routes of the system app's API, under /api/."""

from django.urls import path
from django.views.decorators.cache import cache_page
from django.views.generic import TemplateView

from crowdgold.apps.system.api.views import openapi

urlpatterns = [
    path("", TemplateView.as_view(template_name="system/api.html"), name="api-docs"),
    path("schema/", cache_page(3600)(openapi.SchemaView.as_view()), name="api-schema"),
]
