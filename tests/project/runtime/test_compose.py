"""Tests docker-compose.yml without a Docker engine: the compose client resolves the file, and its commands run as
local processes.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.helpers.environment import PASSWORD, REPOSITORY_ROOT, find_free_port, skip_unless, wait_until
from tests.helpers.installation import BackgroundProcess
from tests.services import PostgresServer, RedisServer, execute_admin_sql

DOMAIN = "label.example.org"
REQUIRED_VARIABLES = {"DOMAIN": DOMAIN, "POSTGRES_PASSWORD": "p@ss/word"}


def resolve_compose_config(**variables):
    client = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    is_installed = shutil.which(client[0]) and not subprocess.run([*client, "version"], capture_output=True).returncode
    skip_unless(is_installed, "Docker's compose client is not installed")
    command = [*client, "--env-file", os.devnull, "--file", REPOSITORY_ROOT / "docker-compose.yml", "config"]
    env = {name: value for name, value in os.environ.items() if name not in REQUIRED_VARIABLES} | variables
    return subprocess.run([*command, "--format", "json"], env=env, capture_output=True, text=True)


@pytest.mark.parametrize("missing", REQUIRED_VARIABLES)
def test_compose_requires_domain_and_password(missing):
    result = resolve_compose_config(**{name: value for name, value in REQUIRED_VARIABLES.items() if name != missing})
    assert result.returncode
    assert f"Set {missing} in .env" in result.stderr


def test_compose_exposes_only_proxy_and_defines_health_checks():
    resolved = json.loads(resolve_compose_config(**REQUIRED_VARIABLES).stdout)
    services = resolved["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    assert all("healthcheck" in service and "restart" in service for service in services.values())
    [mounted] = services["proxy"]["configs"]
    assert f"\n{DOMAIN} {{\n  reverse_proxy web:8000" in resolved["configs"][mounted["source"]]["content"]


def test_proxy_is_on_an_ipv6_network_unless_the_host_has_no_ipv6():
    resolved = json.loads(resolve_compose_config(**REQUIRED_VARIABLES).stdout)
    [network] = resolved["services"]["proxy"]["networks"]
    assert resolved["networks"][network]["enable_ipv6"] is True
    assert not json.loads(resolve_compose_config(**REQUIRED_VARIABLES, IPV6="false").stdout)["networks"][network].get(
        "enable_ipv6"
    )


@pytest.fixture
def deployment(tmp_path):
    """Start Crowdgold's services, replacing only the containers' addresses and data directory."""
    services = json.loads(resolve_compose_config(**REQUIRED_VARIABLES).stdout)["services"]
    crowdgold_services = {name: service for name, service in services.items() if "build" in service}
    port, processes = find_free_port(), {}
    with (
        PostgresServer(password=services["postgres"]["environment"]["POSTGRES_PASSWORD"]) as database,
        RedisServer() as broker,
    ):
        replacements = {
            "postgres:5432": f"127.0.0.1:{database.port}",
            "redis:6379": f"127.0.0.1:{broker.port}",
            "0.0.0.0": "127.0.0.1",
            "8000": str(port),
            "/data": str(tmp_path / "data"),
        }

        def substitute_local_values(text):
            return next((text.replace(old, new) for old, new in replacements.items() if old in text), text)

        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        try:
            for name, service in crowdgold_services.items():
                env = path | {key: substitute_local_values(value) for key, value in service["environment"].items()}
                processes[name] = BackgroundProcess(
                    [*map(substitute_local_values, service["command"])], env, tmp_path / f"{name}.log"
                )
                processes[name].check = [*map(substitute_local_values, service["healthcheck"]["test"][1:])], env
            yield processes, port, database
        finally:
            for process in processes.values():
                process.stop()
                print(process.output)


def test_compose_services_start_behind_https_and_recover_from_database_crash(deployment):
    processes, port, database = deployment
    web = processes["web"]
    wait_until(lambda: "https://" in web.output or web.popen.poll(), "the setup link")
    for name, process in processes.items():
        command, env = process.check
        wait_until(lambda: not subprocess.run(command, env=env, capture_output=True).returncode, name)  # noqa: B023

    link = next(line for line in web.output.splitlines() if line.startswith("https://"))
    setup = link.removeprefix(f"https://{DOMAIN}")
    proxy = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Host": DOMAIN})
    assert proxy.get(setup).headers["Location"] == link
    proxy.headers.update({"X-Forwarded-Proto": "https", "Origin": f"https://{DOMAIN}"})
    form = proxy.get(setup)
    assert "max-age" in form.headers["Strict-Transport-Security"]
    token = form.cookies["csrftoken"]
    account = {"username": "ada", "password1": PASSWORD, "password2": PASSWORD, "csrfmiddlewaretoken": token}
    created = proxy.post(setup, data=account, headers={"Cookie": f"csrftoken={token}"})
    assert [cookie.secure for cookie in created.cookies.jar] == [True, True]
    proxy.headers["Cookie"] = f"sessionid={created.cookies['sessionid']}"

    database.stop()
    assert [proxy.get(path).status_code for path in ("/healthz", "/readyz", "/system/")] == [200, 503, 503]
    wait_until(lambda: "The database is not answering" in processes["worker"].output, "the worker to notice")
    database.start()
    assert "PostgreSQL" in proxy.get("/system/").text
    execute_admin_sql(
        database.url,
        "INSERT INTO jobs_job (name, title, arguments, state, result, error, crashes, created, not_before) "
        "VALUES ('unknown', 'A job', '{}', 'waiting', '{}', '', 0, now(), now())",
    )
    wait_until(lambda: "Failed jobs" in proxy.get("/system/").text, "a worker to take the job")
