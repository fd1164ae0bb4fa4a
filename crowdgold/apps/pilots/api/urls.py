"""Routes of the pilots app's API, under /api/."""

from django.urls import path

from crowdgold.apps.pilots.api.views import pilots

urlpatterns = [
    path("pilots/", pilots.PilotListView.as_view(), name="api-pilots"),
    path("pilots/<int:pilot_id>/", pilots.PilotDetailView.as_view(), name="api-pilot"),
    path(
        "pilots/<int:pilot_id>/annotators/<int:annotator_id>/",
        pilots.PilotAnnotatorView.as_view(),
        name="api-pilot-annotator",
    ),
    path("pilots/<int:pilot_id>/arms/<int:arm>/rounds/", pilots.PilotRoundView.as_view(), name="api-pilot-rounds"),
    path("pilots/<int:pilot_id>/arms/<int:arm>/main/", pilots.PilotMainJobView.as_view(), name="api-pilot-main"),
    path("pilots/<int:pilot_id>/arms/<int:arm>/remarks/", pilots.RemarkListView.as_view(), name="api-pilot-remarks"),
]
