"""Routes of the pilots app's pages."""

from django.urls import path

from crowdgold.apps.pilots.views import pilots

urlpatterns = [
    path("pilots/", pilots.list_pilots, name="pilots"),
    path("pilots/<int:pilot_id>/", pilots.show_pilot, name="pilot"),
    path("pilots/<int:pilot_id>/delete/", pilots.delete_managed_pilot, name="pilot-delete"),
    path(
        "pilots/<int:pilot_id>/annotators/<int:annotator_id>/release/",
        pilots.dismiss_pilot_annotator,
        name="pilot-release",
    ),
    path("pilots/<int:pilot_id>/<int:arm>/", pilots.show_discussion, name="pilot-discussion"),
    path("pilots/<int:pilot_id>/<int:arm>/round/", pilots.create_next_round, name="pilot-round"),
    path("pilots/<int:pilot_id>/<int:arm>/main/", pilots.create_main_job, name="pilot-promote"),
]
