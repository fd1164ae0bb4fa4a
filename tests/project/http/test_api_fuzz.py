"""Runs Schemathesis on every API operation, with real objects and the resulting jobs. FUZZ_EXAMPLES=100 runs longer."""

import logging
import os
from random import Random

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from annotation.models import Project
from crowdgold_core.accounts.services.tokens import create_token
from crowdgold_core.jobs.services.queue import run_pending_tasks
from quality.invariants.consistency import find_inconsistencies
from tests.factories import full_study
from tests.helpers.environment import make_user

EXAMPLE_COUNT = int(os.environ.get("FUZZ_EXAMPLES", 3))
PARENT_RESOURCE_PATHS = ("/api/projects/{project_id}/", "/api/corpora/{corpus_id}/")


def sort_operations(operations):
    """Sort `operations` with reads first and deletions last, so that each one's object exists."""
    rank = {"get": 0, "delete": 2}
    return sorted(
        operations,
        key=lambda operation: (
            rank.get(operation.method, 1)
            + (operation.method != "get" and operation.path in PARENT_RESOURCE_PATHS) * 1.5
        ),
    )


def substitute_real_ids(case, study, rng):
    """Replace most generated ids in `case` with ids from `study`, because generated ids match no object."""
    ids = dict(study.ids)
    if "/gold/" in case.path:
        ids["item_id"] = ids["gold_id"]
    elif "/spans/" in case.path or ("/work/" in case.path and "/items/" in case.path) or rng.random() < 0.2:
        ids |= study.span_ids
    for name in case.path_parameters or ():
        if rng.random() < 0.9:
            case.path_parameters[name] = ids.get(name, case.path_parameters[name])
    if isinstance(case.body, dict):
        for name in case.body:
            if rng.random() < 0.7:
                case.body[name] = ids.get(f"{name}_id", case.body[name])


def test_api_returns_no_server_error_for_generated_requests(transactional_db, live_server, admin, caplog):
    study = full_study.create_full_study(admin)
    study.ids |= {"id": make_user("colleague").pk, "name": "labels-by-genre"}
    server, http = live_server, requests.Session()
    http.trust_env = False
    headers = {"Authorization": f"Bearer {create_token(admin, 'fuzz')}"}
    schema = schemathesis.openapi.from_dict(
        http.get(f"{server.url}/api/schema/", headers=headers | {"Accept": "application/json"}).json()
    )
    operations, errors, reached_labels, rng = (
        sort_operations(api_operation.ok() for api_operation in schema.get_all_operations()),
        {},
        set(),
        Random(1),
    )

    def send_case(case):
        substitute_real_ids(case, study, rng)
        response = case.call(server.url, session=http, headers=headers, allow_redirects=False, timeout=120)
        if response.status_code >= 500:
            errors[case.operation.label] = case.as_curl_command()[:1000]
        if response.status_code not in (401, 403, 404):
            reached_labels.add(case.operation.label)

    for operation in operations:
        for mode in GenerationMode:
            hypothesis_settings = settings(
                max_examples=EXAMPLE_COUNT,
                phases=[Phase.generate],
                deadline=None,
                suppress_health_check=list(HealthCheck),
                database=None,
            )
            try:
                seed(EXAMPLE_COUNT)(
                    hypothesis_settings(given(operation.as_strategy(generation_mode=mode))(send_case))
                )()
            except (Unsatisfiable, schemathesis.core.control.SkipTest):
                assert mode == GenerationMode.NEGATIVE  # it has no input that can be invalid
        if operation.method != "get":
            run_pending_tasks()

    assert errors == {}
    assert [record.getMessage() for record in caplog.records if record.levelno >= logging.ERROR] == []
    assert len(reached_labels) > 0.9 * len(operations), {
        api_operation.label for api_operation in operations
    } - reached_labels
    assert [difference for project in Project.objects.all() for difference in find_inconsistencies(project)] == []
