"""A project's settings, leads and invitation, through the CLI and the API."""

from decimal import Decimal

import pytest
from click.testing import CliRunner

from crowdgold.cli import main
from tests.factories.projects import make_project
from tests.helpers.environment import make_user

pytestmark = pytest.mark.django_db


def run_project_command(*arguments):
    return CliRunner().invoke(main, ["project", *arguments], catch_exceptions=False)


@pytest.mark.parametrize("option", ["--pay", "--budget"])
@pytest.mark.parametrize("amount", ["1e30", "1e14", "0.0000001", "-1"])
def test_project_set_rejects_out_of_range_amount(option, amount):
    project = make_project(1)
    result = run_project_command("set", project.name, option, amount)
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: Pay and budget")
    project.refresh_from_db()
    assert (project.pay, project.budget) == (Decimal("0.07"), None)


def test_project_set_updates_pay_currency_and_budget():
    project = make_project(1)
    run_project_command("set", project.name, "--pay", "0.012500000", "--currency", "GBP", "--budget", "1e9")
    project.refresh_from_db()
    assert (project.pay, project.currency, project.budget) == (Decimal("0.0125"), "GBP", 10**9)


def test_project_set_lift_removes_limits():
    project = make_project(1, budget=Decimal(5), max_hits=9)
    run_project_command("set", project.name, "--lift", "budget", "--lift", "max-hits")
    project.refresh_from_db()
    assert (project.budget, project.max_hits) == (None, None)


@pytest.mark.parametrize("public_url", ["", "https://label.example.org"])
def test_project_invite_warns_if_public_url_is_unset(settings, public_url):
    settings.PUBLIC_URL = public_url
    result = run_project_command("invite", make_project(1).name)
    assert result.stdout.startswith(f"{public_url or 'http://127.0.0.1:8000'}/join/")
    assert ("CROWDGOLD_PUBLIC_URL is not set" in result.stderr) == (not public_url)


def test_leads_api_removes_lead_by_case_insensitive_username(client, lead):
    project, other = make_project(1, lead=lead), make_user("omar")
    client.force_login(lead)
    url = f"/api/projects/{project.pk}/leads/"
    client.post(url, {"username": "Omar"})
    assert other in project.leads.all()
    assert client.delete(f"{url}?username=Omar").status_code == 204
    assert other not in project.leads.all()
