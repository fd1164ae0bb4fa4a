"""Runs a bulk operation that has no command to completion: `python -m benchmarks.scale.steps figures|taint|regrade`."""

import sys

from crowdgold.runtime.startup import initialize_data_directory


def main(step: str) -> None:
    initialize_data_directory()
    from annotation.services.projects import find_project
    from annotation.services.workers import reject_worker
    from benchmarks.scale.clients import create_client
    from benchmarks.scale.study_builder import PROJECT_NAME
    from crowdgold_core.accounts.models import User
    from quality.metrics.cache import refresh_metrics
    from quality.services.recomputation import process_pending_recomputations

    project = find_project(PROJECT_NAME)
    if step == "figures":
        refresh_metrics(project.pk)
    elif step == "taint":
        reject_worker(project.workers.get(pk=1), None)
    else:
        lead = create_client(User.objects.get(username="benchmark"))
        response = lead.patch(f"/api/projects/{project.pk}/gold/1/", {"label": "fear"}, "application/json")
        assert response.status_code == 200, response.content
    process_pending_recomputations(project)


if __name__ == "__main__":
    main(sys.argv[1])
