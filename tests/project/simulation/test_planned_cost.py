"""The planner and the overview agree on the cost, and a plan reports changed inputs."""

from decimal import Decimal

import pytest

from annotation.models import Entrance
from annotation.money import CENT
from annotation.services.projects import update_project_settings
from crowdgold_core.jobs.services.queue import run_pending_tasks
from tests.factories.dashboards import build_project_url
from tests.factories.projects import Annotator, make_project

pytestmark = pytest.mark.sqlite


@pytest.fixture(autouse=True)
def sign_in_and_shorten_plans(client, admin, monkeypatch):
    monkeypatch.setattr("crowdgold_core.scoring.planning.CROWD_COUNT", 3)
    client.force_login(admin)


def make_plan(client, project, **assumptions):
    assert (
        client.post(build_project_url("api-project-plan", project), assumptions, "application/json").status_code == 202
    )
    run_pending_tasks()
    return client.get(build_project_url("api-project-plan", project)).json()


def get_overview_cost(client, project):
    run_pending_tasks()
    return Decimal(client.get(build_project_url("api-figures", project)).json()["forecast"]["money"])


def test_plan_is_stale_and_hides_costs_after_input_change(client):
    project = make_project(40)
    plan = make_plan(client, project, workers=3, gold=False)
    old_cost = f"${plan['policies']['default']['cost']['likely']:.2f}"
    page = client.get(build_project_url("project-planner", project)).text
    assert (plan["stale"], old_cost in page, "out of date" in page) == (False, True, False)

    update_project_settings(project, None, pay=Decimal("0.70"), currency="GBP", budget=Decimal(5))
    plan, page = (
        client.get(build_project_url("api-project-plan", project)).json(),
        client.get(build_project_url("project-planner", project)).text,
    )
    assert (plan["stale"], plan["changed_inputs"]) == (True, ["pay", "currency"])
    assert (old_cost in page, "out of date" in page) == (False, True)

    # 120 judgments are 24 HITs, and each of 3 workers is expected to leave 0.4 of a HIT unused.
    assert make_plan(client, project, workers=3, gold=False)["policies"]["default"]["cost"]["likely"] == 17.64
    Annotator(project).work(hits=1)
    page = client.get(build_project_url("project-planner", project)).text
    assert ("£17.64" in page, "work so far. Plan again" in page) == (True, True)


def test_overview_and_planner_costs_match_with_fees_before_adaptive_work(client):
    project = make_project(400, policy="adaptive")
    estimate_without_fee = get_overview_cost(client, project)
    plan_without_fee = make_plan(client, project)["policies"]["adaptive"]["cost"]["likely"]
    assert get_overview_cost(client, project) == Decimal(str(plan_without_fee))

    Entrance.objects.create(project=project, kind="platform", digest="a", fee_percent=50)
    assert client.get(build_project_url("api-project-plan", project)).json()["changed_inputs"] == ["platform links"]
    assert get_overview_cost(client, project) == pytest.approx(estimate_without_fee * Decimal("1.5"), abs=CENT)
    plan_with_fee = make_plan(client, project)["policies"]["adaptive"]["cost"]["likely"]
    assert plan_with_fee == pytest.approx(1.5 * plan_without_fee, abs=0.02)
    assert get_overview_cost(client, project) == Decimal(str(plan_with_fee))
    assert f"${plan_with_fee:.2f}</a>, by your" in client.get(build_project_url("project", project)).text


@pytest.mark.parametrize("item_count", [60, 400])
def test_the_overview_without_a_plan_is_within_a_tenth_of_the_planner(client, monkeypatch, item_count):
    monkeypatch.setattr("crowdgold_core.scoring.planning.CROWD_COUNT", 12)
    project = make_project(item_count, gold=10)
    estimates = {}
    for policy in ("paper", "default", "adaptive"):
        update_project_settings(project, None, policy=policy)
        estimates[policy] = float(get_overview_cost(client, project))
    policies = make_plan(client, project)["policies"]
    assert estimates == pytest.approx({policy: policies[policy]["cost"]["likely"] for policy in policies}, rel=0.1)


def test_planner_includes_base_reward_per_worker(client):
    project = make_project(40)
    terms = {"base_reward": Decimal(2), "hits_covered": 5, "fee_percent": 50}
    Entrance.objects.create(project=project, kind="platform", digest="a", **terms)
    cost = make_plan(client, project, workers=3, gold=False)["policies"]["default"]["cost"]["likely"]
    assert cost == pytest.approx(1.5 * (3 * 2 + (25.2 - 3 * 5) * 0.07), abs=0.01)
