"""Routes of the simulation app's pages."""

from django.urls import path

from crowdgold.apps.simulation.views import planner

urlpatterns = [
    path("projects/<int:project_id>/planner/", planner.show_planner, name="project-planner"),
]
