"""The root URLconf."""

from django.urls import include, path

from crowdgold.http.api_validation import include_validated

api_patterns = [
    path("", include_validated("crowdgold_core.accounts.api.urls")),
    path("", include_validated("crowdgold_core.jobs.api.urls")),
    path("", include_validated("corpus.api.urls")),
    path("", include_validated("annotation.api.urls")),
    path("", include_validated("quality.api.urls")),
    path("", include_validated("crowdgold.apps.exports.api.urls")),
    path("", include_validated("crowdgold.apps.imports.api.urls")),
    path("", include_validated("crowdgold.apps.pilots.api.urls")),
    path("", include_validated("crowdgold.apps.simulation.api.urls")),
    path("", include_validated("crowdgold.apps.training.api.urls")),
    path("", include_validated("crowdgold.apps.system.api.urls")),
]

urlpatterns = [
    path("api/", include(api_patterns)),
    path("", include("crowdgold_core.accounts.urls")),
    path("", include("crowdgold_core.jobs.urls")),
    path("", include("corpus.urls")),
    path("", include("annotation.urls")),
    path("", include("quality.urls")),
    path("", include("crowdgold.apps.exports.urls")),
    path("", include("crowdgold.apps.imports.urls")),
    path("", include("crowdgold.apps.pilots.urls")),
    path("", include("crowdgold.apps.simulation.urls")),
    path("", include("crowdgold.apps.training.urls")),
    path("", include("crowdgold.apps.system.urls")),
]

handler400 = "crowdgold.http.errors.handle_bad_request"
handler403 = "crowdgold.http.errors.handle_permission_denied"
handler404 = "crowdgold.http.errors.handle_not_found"
handler500 = "crowdgold.http.errors.handle_server_error"
