"""Routes of the simulation app's API, under /api/."""

from django.urls import path

from crowdgold.apps.simulation.api.views import planner

urlpatterns = [
    path("projects/<int:project_id>/plan/", planner.PlanView.as_view(), name="api-project-plan"),
]
