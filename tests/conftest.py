import os
import shutil
import uuid
from random import Random

import pytest
from django.conf import settings as django_settings
from django.db import connection

from annotation.services.assignment.worker_context import SYSTEM_RNG
from tests.helpers.environment import make_user, skip_unless
from tests.helpers.installation import BackgroundProcess, Installation, ServerProcess
from tests.services import execute_admin_sql, replace_database_name

DATABASE_FIXTURES = {"db", "transactional_db", "new_installation"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Deselect the tests of the other database backend, and mark database tests so that `-m database` selects them."""
    excluded_marker = "sqlite" if os.environ.get("DATABASE_URL") else "services"
    items[:] = [item for item in items if not item.get_closest_marker(excluded_marker)]
    for item in items:
        if item.get_closest_marker("django_db") or DATABASE_FIXTURES & set(item.fixturenames):
            item.add_marker("database")


def pytest_configure(config):
    config.addinivalue_line("markers", "database: touches the database (added automatically)")
    config.addinivalue_line("markers", "sqlite: not run again on PostgreSQL")
    config.addinivalue_line("markers", "services: run only on PostgreSQL, Redis and Celery")


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Do nothing: tests/settings.py already gives each process its own database."""


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Disable autovacuum on PostgreSQL. Statistics of the empty tables between tests cause bad query plans."""
    if connection.vendor == "postgresql":
        with django_db_blocker.unblock(), connection.cursor() as cursor:
            for table in connection.introspection.table_names():
                cursor.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    """Seed the assignment so that every run gets the same HITs. Subprocesses are not seeded."""
    rng = Random(1)
    monkeypatch.setattr(SYSTEM_RNG, "random", rng.random)
    monkeypatch.setattr(SYSTEM_RNG, "getrandbits", rng.getrandbits)


@pytest.fixture(autouse=True)
def _empty_folders():
    yield
    for directory in (django_settings.FILES, django_settings.RUN):
        if directory.is_dir() and any(directory.iterdir()):
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir(exist_ok=True)


@pytest.fixture
def admin(db):
    return make_user("admin", "admin")


@pytest.fixture
def lead(db):
    return make_user("lead", "lead")


@pytest.fixture
def home(transactional_db):
    """Return the data directory that the test's own queries, `cli` and `server` share."""
    return django_settings.HOME


@pytest.fixture
def cli(home):
    """Return an `Installation`: `cli("report", "study", "--json")` runs the command and returns its
    CompletedProcess.
    """
    database_url = os.environ.get("DATABASE_URL", "")
    if database_url:
        database_url = replace_database_name(database_url, connection.settings_dict["NAME"])
    return Installation(home, database_url, os.environ.get("REDIS_URL", ""))


@pytest.fixture
def new_installation(tmp_path):
    """Return a factory of empty installations, each callable like `cli`."""
    url, databases = os.environ.get("DATABASE_URL", ""), []

    def create_installation(sqlite=False):
        name = f"test_{uuid.uuid4().hex}"
        if sqlite or not url:
            return Installation(tmp_path / name)
        execute_admin_sql(url, f"CREATE DATABASE {name}")
        databases.append(name)
        return Installation(tmp_path / name, replace_database_name(url, name), os.environ.get("REDIS_URL", ""))

    yield create_installation
    for name in databases:
        execute_admin_sql(url, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def start_server(tmp_path_factory):
    """Return a function such as `start_server(cli, "--workers", "2")`.

    With REDIS_URL set, it also starts Celery's worker and scheduler.
    """
    processes = []

    def start_processes(installation, *arguments, **options):
        log_directory = tmp_path_factory.mktemp("logs")
        server = ServerProcess(installation, log_directory / "serve.log", *arguments, **options)
        processes.append(server)
        if installation.env["REDIS_URL"]:
            for name in ("worker", "scheduler"):
                command = [*installation.command, name]
                server.beside[name] = BackgroundProcess(
                    command, installation.build_environment(), log_directory / f"{name}.log"
                )
            processes.extend(server.beside.values())
        return server.wait_until_ready()

    yield start_processes
    for process in processes:
        process.stop()
        print(process.output)  # shown when the test fails


@pytest.fixture
def server(cli, start_server):
    return start_server(cli)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    skip_unless(chromium, "Chromium is not on the PATH")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright keeps an event loop in this thread
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def new_page(browser):
    """Return a factory of pages with separate cookies.

    A script error or a content security policy violation fails the test.
    """
    contexts, page_errors = [], []

    def open_page(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: page_errors.append(str(error)))
        page.on(
            "console", lambda message: "Content Security Policy" in message.text and page_errors.append(message.text)
        )
        return page

    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    yield open_page
    for context in contexts:
        context.close()
    assert not page_errors


@pytest.fixture
def page(new_page):
    return new_page()
