"""Routes of the exports app's pages."""

from django.urls import path

from crowdgold.apps.exports.views import exports, releases

urlpatterns = [
    path("projects/<int:project_id>/export/", exports.create_export, name="project-export"),
    path("projects/<int:project_id>/release/", releases.create_project_release, name="project-release"),
]
