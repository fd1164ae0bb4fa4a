"""Routes of the imports app's pages."""

from django.urls import path

from crowdgold.apps.imports.views import imports

urlpatterns = [
    path("projects/import/", imports.upload_annotations, name="import-annotations"),
]
