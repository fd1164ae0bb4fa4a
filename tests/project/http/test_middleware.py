import json
import logging
from io import BytesIO

import pytest
from django.conf import settings as django_settings
from django.db import OperationalError, connection
from django.test import Client
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from rest_framework.exceptions import ParseError

from annotation.services.enrollment.personal_links import build_personal_link
from crowdgold.http.parsers import JSONParser
from crowdgold.runtime.log_redaction import SecretRedactingFormatter
from crowdgold_core import limits
from crowdgold_core.accounts.secrets import generate_secret
from crowdgold_core.accounts.services.users import create_annotator
from crowdgold_core.jobs.models import Job
from tests.factories.projects import Annotator, make_project
from tests.helpers.environment import PASSWORD


def parse_json_body(body):
    return JSONParser().parse(BytesIO(body))


@pytest.mark.parametrize("address", ["/login/", "/missing/", "/static/css/crowdgold.css", "/api/me/"])
def test_responses_include_security_headers(address, client, db):
    response = client.get(address)
    assert response["Content-Security-Policy"].startswith("default-src 'self';")
    assert "unsafe" not in response["Content-Security-Policy"]
    assert (response["X-Frame-Options"], response["X-Content-Type-Options"]) == ("DENY", "nosniff")


@pytest.mark.parametrize("address", ["/users/", "/logout/", "/api/users/invitations/"])
def test_post_requires_csrf_token(address, admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin)
    assert client.post(address, {"role": "admin"}).status_code == 403


def test_oversized_body_is_rejected_before_reading(client, lead):
    def post_with_content_length(size, content_type="multipart/form-data; boundary=x"):
        return client.generic("POST", "/account/", b"--x--", content_type, CONTENT_LENGTH=str(size)).status_code

    oversized_length = django_settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1
    assert post_with_content_length(oversized_length) == 413
    client.force_login(create_annotator("worker"))
    assert post_with_content_length(oversized_length) == 413
    client.force_login(lead)
    assert post_with_content_length(oversized_length, "application/json") == 413
    assert post_with_content_length(2 * limits.MAX_UPLOAD_BYTES) == 413


@pytest.mark.parametrize(
    ("address", "status"), [("/users/?q=%00", 400), (f"/jobs/{2**63}/", 404), ("/audit-log/?project=" + "9" * 30, 200)]
)
def test_invalid_url_values_cause_no_database_error(address, status, client, admin):
    client.force_login(admin)
    assert client.get(address).status_code == status


def test_missing_trailing_slash_redirects(client, db):
    assert client.get("/invitation/secret").url == "/invitation/secret/"


def test_disallowed_host_response_names_setting(client, db):
    response = client.get("/login/", HTTP_HOST="other.example.org")
    assert (response.status_code, "CROWDGOLD_PUBLIC_URL" in response.text) == (400, True)


@pytest.mark.parametrize(
    "body",
    [b"", b"NaN", b'"\xff"', rb'"\u0000"', rb'"\\\u0000"', rb'"\ud800"', b"[" * 33 + b"]" * 33, b"[" * 10**6],
    ids=lambda body: repr(body[:12]),
)
def test_json_parser_rejects_unstorable_values(body):
    with pytest.raises(ParseError):
        parse_json_body(body)


def test_json_parser_accepts_boundary_values():
    assert parse_json_body(rb'"\\u0000"') == "\\u0000"
    assert parse_json_body(b"[" * 32 + b"1" + b"]" * 31 + b",[]]")
    assert parse_json_body(json.dumps([0] * 100_000).encode()) == [0] * 100_000


TEXT_STRATEGY = st.text(st.characters(codec="utf-8", min_codepoint=1)) | st.text("\\u0[{")
JSON_STRATEGY = st.recursive(
    TEXT_STRATEGY | st.integers() | st.none(),
    lambda inner: st.lists(inner) | st.dictionaries(TEXT_STRATEGY, inner),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(JSON_STRATEGY)
def test_json_parser_round_trips_standard_library_output(value):
    assert parse_json_body(json.dumps(value).encode()) == value


@pytest.mark.parametrize("address", ["/account/", "/api/me/", "/readyz"])
def test_database_outage_returns_503_with_retry_after(address, client, lead):
    def raise_database_error(*arguments):
        raise OperationalError("server closed the connection unexpectedly")

    client.force_login(lead)
    with connection.execute_wrapper(raise_database_error):
        response = client.get(address)
        assert client.get("/healthz").status_code == 200
    assert (response.status_code, response["Retry-After"]) == (503, "3")
    assert "The database is not answering." in response.text


def test_database_outage_during_login_returns_503(lead):
    def raise_database_error(execute, sql, *arguments):
        if sql.startswith('UPDATE "django_session"'):
            raise OperationalError("server closed the connection unexpectedly")
        return execute(sql, *arguments)

    client, account = Client(raise_request_exception=False), {"username": "lead", "password": PASSWORD}
    with connection.execute_wrapper(raise_database_error):
        assert client.post("/login/", account).status_code == 503
    assert client.post("/login/", account).status_code == 302


def test_log_formatter_redacts_tokens_and_passwords():
    message = f"Error at /invitation/{generate_secret()[0]}/ with redis://:hunter2@redis:6379/0 and http://host:80/a@b"
    line = SecretRedactingFormatter().format(logging.makeLogRecord({"msg": message}))
    assert line == "Error at /invitation/[secret]/ with redis://[secret]@redis:6379/0 and http://host:80/a@b"


def test_log_formatter_redacts_worker_login_link(db):
    link = build_personal_link(Annotator(make_project(1)).worker)
    assert (
        SecretRedactingFormatter().format(logging.makeLogRecord({"msg": f"Error: {link}"}))
        == "Error: /return/[secret]/"
    )


def test_metrics_require_loopback_or_token(client, settings, db):
    Job.objects.create(name="test", state="failed")
    client.get("/healthz")
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [(sample.name, sample.labels, sample.value) for family in families for sample in family.samples]
    assert ("crowdgold_jobs", {"state": "failed"}, 1) in samples
    assert any(labels.get("view") == "health" for _, labels, _ in samples)

    def get_remote_status(token):
        return client.get("/metrics", REMOTE_ADDR="192.0.2.1", HTTP_AUTHORIZATION=f"Bearer {token}").status_code

    assert get_remote_status("") == 403
    settings.METRICS_TOKEN = "right"
    assert (get_remote_status("wrong"), get_remote_status("right")) == (403, 200)
    assert client.get("/metrics", HTTP_X_FORWARDED_FOR="192.0.2.1").status_code == 403


def test_openapi_schema_lists_paths_and_token_authentication(client, db):
    description = client.get("/api/schema/", HTTP_ACCEPT="application/json").json()
    assert "/api/jobs/{job_id}/" in description["paths"]
    assert description["components"]["securitySchemes"]["tokenAuth"] == {"type": "http", "scheme": "bearer"}
