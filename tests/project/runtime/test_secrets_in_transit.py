"""Tests mail, Redis and nginx on loopback, with a generated certificate for "localhost"."""

import logging
import re
import shutil
import smtplib
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import pytest
from django.core.mail import send_mail

from crowdgold.runtime import environment, mail
from crowdgold.runtime.log_redaction import SecretRedactingFormatter
from crowdgold_core.accounts.secrets import generate_secret
from tests.helpers.environment import REPOSITORY_ROOT, find_free_port, skip_unless, wait_until
from tests.helpers.installation import BackgroundProcess
from tests.services import find_server_program, is_port_open

pytestmark = pytest.mark.sqlite
SEND_ONE_MESSAGE = "from crowdgold.celery import dispatch_task; dispatch_task('job', 'slow')"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    skip_unless(shutil.which("openssl"), "OpenSSL is not installed")
    directory = tmp_path_factory.mktemp("tls")
    paths = SimpleNamespace(file=directory / "certificate.pem", key=directory / "key.pem")
    options = "-x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    command = ["openssl", "req", *options.split(), "-out", paths.file, "-keyout", paths.key]
    subprocess.run(command, check=True, capture_output=True)
    return paths


@contextmanager
def run_mail_server(certificate):
    """Yield the port and a list of (is_encrypted, line) for each line received.

    STARTTLS is offered only with a `certificate`.
    """
    received = []

    def serve_client(connection):
        connection.sendall(b"220 ready\r\n")
        lines, is_in_message = connection.makefile("rb"), False
        while line := lines.readline().decode():
            received.append((isinstance(connection, ssl.SSLSocket), line.strip()))
            command = line.strip().upper()
            if is_in_message and command != ".":
                continue
            is_in_message = command == "DATA"
            if command == "STARTTLS":
                connection.sendall(b"220 go ahead\r\n")
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(certificate.file, certificate.key)
                connection = context.wrap_socket(connection, server_side=True)
                lines = connection.makefile("rb")
            elif command.startswith("EHLO"):
                connection.sendall(
                    b"250-localhost\r\n" + b"250-STARTTLS\r\n" * bool(certificate) + b"250 AUTH PLAIN\r\n"
                )
            else:
                connection.sendall({"DATA": b"354 go ahead\r\n", "QUIT": b"221 bye\r\n"}.get(command, b"250 ok\r\n"))

    def accept_client():
        with suppress(OSError), listener.accept()[0] as connection:
            serve_client(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept_client, daemon=True).start()
        yield listener.getsockname()[1], received


@pytest.fixture
def send_link(monkeypatch, settings):
    def send_to_url(mail_url):
        monkeypatch.setenv("CROWDGOLD_MAIL_URL", mail_url)
        for name, value in environment.get_mail_settings().items():
            setattr(settings, name, value)
        settings.EMAIL_BACKEND = sys.modules["crowdgold.settings"].EMAIL_BACKEND  # Django's test runner replaces it
        send_mail("Password", "secret link", None, ["ada@example.org"])

    return send_to_url


def test_unauthenticated_mail_uses_starttls(send_link, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
    with run_mail_server(certificate) as (port, received):
        send_link(f"smtp://localhost:{port}")
    assert [is_encrypted for is_encrypted, line in received if line == "secret link"] == [True]


@pytest.mark.parametrize(("host", "is_trusted"), [("localhost", False), ("127.0.0.1", True)])
def test_mail_rejects_untrusted_certificate_or_hostname_mismatch(host, is_trusted, send_link, certificate, monkeypatch):
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
    with run_mail_server(certificate) as (port, received), pytest.raises(ssl.SSLCertVerificationError):
        send_link(f"smtp://{host}:{port}")
    assert "secret link" not in str(received)


def test_mail_allows_plaintext_only_to_unauthenticated_loopback_relay(send_link, monkeypatch):
    with run_mail_server(None) as (port, received):
        send_link(f"smtp://127.0.0.1:{port}")
    assert (False, "secret link") in received

    with run_mail_server(None) as (port, received), pytest.raises(smtplib.SMTPNotSupportedError):
        send_link(f"smtp://ada:password@127.0.0.1:{port}")
    assert "AUTH" not in str(received)

    monkeypatch.setattr(mail, "ip_address", lambda address: SimpleNamespace(is_loopback=False))
    with run_mail_server(None) as (port, received), pytest.raises(smtplib.SMTPNotSupportedError):
        send_link(f"smtp://127.0.0.1:{port}")
    assert "secret link" not in str(received)


def test_rediss_checks_the_certificate_and_the_host_name(certificate, new_installation, tmp_path):
    tls_port, plain_port = find_free_port(), find_free_port()
    options = f"--bind 127.0.0.1 --port {plain_port} --tls-port {tls_port} --tls-auth-clients no --dir {tmp_path}"
    files = ["--tls-cert-file", certificate.file, "--tls-key-file", certificate.key]
    broker = BackgroundProcess(
        [find_server_program("redis-server"), *options.split(), *files], None, tmp_path / "redis.log"
    )
    installation = new_installation()
    installation.command = [sys.executable, "-c", SEND_ONE_MESSAGE]

    def count_keys():
        return int(subprocess.check_output(["redis-cli", "-p", str(plain_port), "dbsize"]))

    try:
        wait_until(lambda: is_port_open(tls_port), "Redis")
        trusted_certificate_env = {"SSL_CERT_FILE": str(certificate.file)}
        unknown = installation(env={"REDIS_URL": f"rediss://localhost:{tls_port}/0"})
        assert "certificate verify failed" in unknown.stderr
        wrong_host = installation(env={"REDIS_URL": f"rediss://127.0.0.1:{tls_port}/0?ssl_ca_certs={certificate.file}"})
        assert "not valid for '127.0.0.1'" in wrong_host.stderr
        assert count_keys() == 0
        assert (
            installation(env={"REDIS_URL": f"rediss://localhost:{tls_port}/0"} | trusted_certificate_env).stderr == ""
        )
        assert count_keys() > 0
    finally:
        broker.stop()


def test_documented_nginx_config_proxies_and_logs_no_secret(certificate, cli, start_server, tmp_path):
    program = find_server_program("nginx")
    http_port, https_port = find_free_port(), find_free_port()
    origin = f"https://localhost:{https_port}"
    server = start_server(cli, "--public-url", origin)
    block = re.search(r"```nginx\n(.*?)```", (REPOSITORY_ROOT / "docs/admin/installing.md").read_text(), re.DOTALL)[1]
    replacements = {
        "listen 80;": f"listen 127.0.0.1:{http_port};",
        "listen 443 ssl;": f"listen 127.0.0.1:{https_port} ssl;",
        "listen [::]": "# listen [::]",
        "127.0.0.1:8000": f"127.0.0.1:{server.port}",
        "/etc/ssl/crowdgold/fullchain.pem": str(certificate.file),
        "/etc/ssl/crowdgold/privkey.pem": str(certificate.key),
        "/var/log/nginx": str(tmp_path),
    }
    for old, new in replacements.items():
        block = block.replace(old, new)
    paths = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; error_log {tmp_path}/error.log info; events {{}}"
        f"http {{ access_log {tmp_path}/access.log; {paths}\n{block} }}"
    )
    proxy = BackgroundProcess([program, "-e", "stderr", "-c", tmp_path / "nginx.conf"], None, tmp_path / "nginx.log")
    path = server.link.removeprefix(origin)
    context = ssl.create_default_context(cafile=certificate.file)
    try:
        wait_until(lambda: is_port_open(https_port) or proxy.popen.poll(), "nginx")
        with httpx.Client(verify=context, trust_env=False, headers={"Referer": server.link}) as client:
            assert "Create the account" in client.get(f"http://localhost:{http_port}{path}", follow_redirects=True).text
            server.stop()
            assert client.get(server.link).status_code == 502
        access_log = tmp_path / "crowdgold.log"
        wait_until(lambda: re.findall(r"GET (\d+)", access_log.read_text()) == ["301", "200", "502"], "the access log")
    finally:
        proxy.stop()
    assert path.split("/")[2] not in "".join(log.read_text() for log in tmp_path.glob("*.log"))


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("Internal Server Error: /join/{}/", generate_secret()[0]),
        ("/login/?next=" + quote("/return/", safe="") + "{}%2F", "7-1-9.c2lnbmF0dXJl"),
        ("postgresql://db/crowdgold?password={}&sslmode=require", "hunter2"),
    ],
    ids=["join link", "personal link", "database password"],  # each test process draws its own secret
)
def test_log_formatter_removes_secrets(template, secret):
    record = logging.makeLogRecord({"msg": template.format(secret)})
    assert SecretRedactingFormatter().format(record) == template.format("[secret]")
