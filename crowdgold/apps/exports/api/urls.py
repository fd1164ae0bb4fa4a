"""Routes of the exports app's API, under /api/."""

from django.urls import path

from crowdgold.apps.exports.api.views import exports, releases

urlpatterns = [
    path("projects/<int:project_id>/exports/", exports.ExportView.as_view(), name="api-project-exports"),
    path("projects/<int:project_id>/releases/", releases.ReleaseListView.as_view(), name="api-project-releases"),
]
