"""Routes of the system app's pages."""

from django.urls import path

from crowdgold.apps.system.views import health, home, system

urlpatterns = [
    path("healthz", health.check_liveness, name="health"),
    path("readyz", health.check_readiness, name="readiness"),
    path("metrics", health.serve_metrics, name="metrics"),
    path("", home.show_home, name="home"),
    path("demo/", home.start_demo, name="demo"),
    path("projects/<int:project_id>/demo-crowd/", home.start_demo_crowd, name="demo-crowd"),
    path("system/", system.show_system_status, name="system"),
]
