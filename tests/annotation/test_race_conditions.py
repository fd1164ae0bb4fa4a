"""Race conditions, tested with threads against a server with two processes."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import httpx

from annotation.models import Judgment
from crowdgold_core.accounts.services.tokens import create_token
from tests.factories.projects import Annotator, assert_consistent, get_correct_label, make_project


def create_api_caller(server, project):
    headers = {"Authorization": f"Bearer {create_token(Annotator(project).user, 'test')}"}

    def send_request(http, action, hit=None):
        answers = (
            [[{"layer": "emotion", "attributes": {"label": get_correct_label(item["text"])}}] for item in hit["items"]]
            if hit
            else []
        )
        body = {"hit": hit["token"], "answers": answers} if hit else {}
        return http.post(f"{server.url}/api/work/{project.pk}/{action}/", json=body, headers=headers)

    return send_request


def run_concurrently(functions):
    barrier = Barrier(len(functions))

    def run_after_barrier(function):
        with httpx.Client(timeout=120, verify=False, trust_env=False) as http:
            barrier.wait()
            return function(http)

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run_after_barrier, functions))


def create_work_loop(send_request):
    def work_until_idle(http):
        response_body = send_request(http, "next").raise_for_status().json()
        while response_body.get("hit"):
            response = send_request(http, "submit", response_body["hit"])
            assert response.status_code in (200, 400)
            response_body = response.json()

    return work_until_idle


def test_work_api_stays_consistent_with_concurrent_workers_tabs_and_retries(cli, start_server):
    server = start_server(cli, "--workers", "2")

    contended_project = make_project(20, gold=15)
    run_concurrently([create_work_loop(create_api_caller(server, contended_project)) for _ in range(50)])
    votes = Judgment.objects.filter(project=contended_project, as_gold=False)
    assert Counter(Counter(votes.values_list("item", flat=True)).values()) == {3: 20}
    assert len(set(votes.values_list("item", "worker"))) == 60

    capped_project = make_project(200, max_hits=10)
    send_request = create_api_caller(server, capped_project)
    run_concurrently([create_work_loop(send_request), create_work_loop(send_request)])
    assert capped_project.workers.values_list("hits", "judgment_count").get() == (10, 50)

    retried_project = make_project(20)
    send_request = create_api_caller(server, retried_project)
    [hit] = run_concurrently([lambda http: send_request(http, "next").json()["hit"]])
    responses = run_concurrently([lambda http: send_request(http, "submit", hit).json()] * 5)
    assert len({response["hit"]["token"] for response in responses}) == 1
    assert {response["worker"]["earned"] for response in responses} == {"0.07"}

    for project in (contended_project, capped_project, retried_project):
        assert_consistent(project)
