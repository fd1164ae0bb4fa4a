"""Routes of the imports app's API, under /api/."""

from django.urls import path

from crowdgold.apps.imports.api.views import imports

urlpatterns = [
    path("annotation-imports/", imports.AnnotationImportView.as_view(), name="api-annotation-imports"),
]
