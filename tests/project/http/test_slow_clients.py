"""Tests a real server without a proxy against stalled, slow, chunked and oversized requests."""

import hashlib
import json
import shutil
import socket
import sys
import time
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from pathlib import Path
from random import Random
from types import SimpleNamespace

import httpx
import psutil
import pytest
from django.conf import settings

from corpus.models import Corpus
from crowdgold.http.environ import build_environ
from crowdgold_core.accounts.services.tokens import create_token
from crowdgold_core.jobs.models import Job
from tests.factories.projects import make_project
from tests.helpers.environment import make_user, skip_unless, wait_until

pytestmark = pytest.mark.sqlite
MIB = 2**20
MULTIPART = "multipart/form-data; boundary=boundary"


@pytest.fixture
def connect():
    """`connect(server, data)` opens a connection and sends `data`."""
    with ExitStack() as stack:

        def open_connection(server, data):
            connection = stack.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.settimeout(120)
            connection.connect(("127.0.0.1", server.port))
            connection.sendall(data)
            return connection

        yield open_connection


@pytest.fixture
def start_limited_server(cli, start_server):
    cli.command = [sys.executable, "-P", str(Path(__file__).with_name("with_short_timeouts.py"))]
    return lambda timeout_seconds: start_server(cli, env={"TEST_TIMEOUT_SECONDS": str(timeout_seconds)})


@pytest.fixture
def token(home, lead):
    return create_token(lead, "test")


@pytest.fixture
def download_path(home, lead):
    """The URL path of a job's file, which is larger than the buffers of a socket."""
    (settings.FILES / "large.bin").write_bytes(Random(1).randbytes(16 * MIB))
    job = Job.objects.create(name="test", user=lead, state="done", result={"file": "large.bin"})
    return f"/api/jobs/{job.pk}/file/"


def build_head(method, path, token="", **headers):
    lines = [f"{method} {path} HTTP/1.1", "Host: localhost"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    if token:
        lines.append(f"Authorization: Bearer {token}")
    return "\r\n".join([*lines, "", ""]).encode()


def read_response(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, response.read()


def open_client(server, token):
    return httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False)


def get_web_process(server):
    children = psutil.Process(server.popen.pid).children(recursive=True)
    return next(child for child in children if any(item.status == "LISTEN" for item in child.net_connections()))


def count_connections(process):
    return sum(connection.status != "LISTEN" for connection in process.net_connections())


def get_spooled_bytes(process):
    descriptors = Path(f"/proc/{process.pid}/fd").iterdir()
    with suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in descriptors if str(path.readlink()).startswith(str(settings.RUN)))
    return 0


def build_upload(content):
    head = b'--boundary\r\nContent-Disposition: form-data; name="files"; filename="texts.txt"\r\n\r\n'
    return head + content + b"\r\n--boundary--\r\n"


def split_into_chunks(data, chunk_size, pause_seconds=0):
    for start in range(0, len(data), chunk_size):
        yield data[start : start + chunk_size]
        time.sleep(pause_seconds)


def test_stalled_clients_do_not_block_server_under_low_file_limit(cli, start_server, connect, token, download_path):
    skip_unless(shutil.which("prlimit"), "prlimit is not installed")
    cli.command = ["prlimit", "--nofile=256:", *cli.command]
    server = start_server(cli)
    head = build_head("POST", "/api/corpora/", token, Content_Type="application/json", Content_Length=16)
    stalled_bodies = [connect(server, head + b'{"name"') for _ in range(300)]
    stalled_headers = [connect(server, b"GET /readyz HTTP/1.1\r\nHost: loc") for _ in range(100)]
    stalled_readers = [connect(server, build_head("GET", download_path, token)) for _ in range(12)]

    with open_client(server, token) as client:
        assert client.post("/api/corpora/", json={"name": "first"}).status_code == 201

    # None of them has timed out yet, so they were all waiting while that request was served.
    stalled_bodies[0].sendall(b': "late"}')
    assert read_response(stalled_bodies[0])[0] == 201
    stalled_headers[0].sendall(b"alhost\r\n\r\n")
    assert read_response(stalled_headers[0]) == (200, b"ok\n")
    assert read_response(stalled_readers[0]) == (200, (settings.FILES / "large.bin").read_bytes())
    assert sorted(Corpus.objects.values_list("name", flat=True)) == ["first", "late"]
    assert get_web_process(server).num_threads() < 30


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux times out a client that does not read")
def test_stalled_and_slow_clients_time_out(start_limited_server, connect, token, download_path):
    server = start_limited_server(timeout_seconds=2)
    sized_head = build_head("POST", "/api/corpora/", token, Content_Type="application/json", Content_Length=100_000)
    chunked_head = build_head("POST", "/login/", Transfer_Encoding="chunked")
    stalled_bodies = [connect(server, sized_head + b'{"name": "a"}') for _ in range(150)]
    stalled_bodies += [connect(server, chunked_head + b"1\r\na\r\n") for _ in range(20)]
    stalled_header = connect(server, b"GET /readyz HTTP/1.1\r\nHost: loc")
    connect(server, build_head("GET", download_path, token))
    slow_connection = connect(server, sized_head)

    def is_slow_client_disconnected():
        with suppress(ConnectionError):
            slow_connection.sendall(b" ")
            return False
        return True

    wait_until(is_slow_client_disconnected, "the timeout of a body that arrives at 20 bytes a second")
    responses = [read_response(connection) for connection in stalled_bodies]
    assert {status for status, _ in responses} == {408}
    assert "too slowly" in json.loads(responses[0][1])["detail"]
    assert stalled_header.recv(100) == b""
    process = get_web_process(server)
    wait_until(lambda: count_connections(process) == 0, "the server to close every connection")
    wait_until(lambda: not any("large.bin" in file.path for file in process.open_files()), "the file to be closed")
    assert not Corpus.objects.exists()
    assert "Traceback" not in server.output


def test_chunked_body_is_applied_atomically(server, connect, token, lead):
    project = make_project(1, lead=lead)
    path = f"/api/projects/{project.pk}/"
    with open_client(server, token) as client:
        chunks = split_into_chunks(b'{"name": "Renamed"}', 5)
        response = client.patch(path, content=chunks, headers={"Content-Type": "application/json"})
    assert response.request.headers["Transfer-Encoding"] == "chunked"
    assert (response.status_code, response.json()["name"]) == (200, "Renamed")

    head = build_head("PATCH", path, token, Content_Type="application/json", Transfer_Encoding="chunked")
    malformed = connect(server, head + b'f\r\n{"name": "Cut"}\r\nnot a size\r\n')
    assert read_response(malformed)[0] == 400
    project.refresh_from_db()
    assert project.name == "Renamed"


def test_slow_large_upload_is_stored_intact_in_bounded_memory(start_limited_server, token):
    server = start_limited_server(timeout_seconds=3)
    content = Random(1).randbytes(22 * MIB)
    process = get_web_process(server)
    memory_samples = []

    def send_slowly(data):
        for chunk in split_into_chunks(data, MIB // 2, pause_seconds=0.08):  # longer in all than the timeout
            memory_samples.append(process.memory_info().rss)
            yield chunk

    with open_client(server, token) as client:
        corpus_id = client.post("/api/corpora/", json={"name": "large"}).json()["id"]
        upload = send_slowly(build_upload(content))
        response = client.post(
            f"/api/corpora/{corpus_id}/imports/", content=upload, headers={"Content-Type": MULTIPART}
        )

    assert response.status_code == 202, response.text
    stored_digests = [
        hashlib.sha256(path.read_bytes()).digest() for path in settings.FILES.rglob("*") if path.is_file()
    ]
    assert hashlib.sha256(content).digest() in stored_digests
    assert max(memory_samples) - memory_samples[0] < 10 * MIB


def test_size_limits_apply_before_a_body_is_stored(start_limited_server, connect, token):
    server = start_limited_server(timeout_seconds=60)
    annotator_token = create_token(make_user("worker", "annotator"), "test")
    path = "/api/corpora/1/imports/"

    def declare_size(size, token="", content_type=MULTIPART):
        head = build_head("POST", path, token, Content_Type=content_type, Content_Length=size)
        status, body = read_response(connect(server, head))
        return status, json.loads(body)["detail"]

    assert declare_size(17 * MIB) == (413, "The limit here is 16 MiB.")
    assert declare_size(17 * MIB, annotator_token) == (413, "The limit here is 16 MiB.")
    assert declare_size(17 * MIB, "unknown") == (401, "This token is unknown or was revoked.")
    assert declare_size(17 * MIB, token, "application/json") == (413, "The limit here is 16 MiB.")
    assert declare_size(26 * MIB, token) == (413, "The limit here is 24 MiB.")

    def send_one_chunk(size, token=""):
        head = build_head("POST", path, token, Content_Type=MULTIPART, Transfer_Encoding="chunked")
        status, body = read_response(connect(server, head + b"%x\r\n" % size + bytes(size)))
        return status, json.loads(body)["detail"]

    assert send_one_chunk(16 * MIB + 1) == (413, "The limit here is 16 MiB.")
    assert send_one_chunk(25 * MIB + 1, token) == (413, "The limit here is 24 MiB.")


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")
def test_full_spool_blocks_neither_leads_nor_small_bodies(start_limited_server, connect, token):
    server = start_limited_server(timeout_seconds=60)
    head = build_head("POST", "/login/", Content_Type=MULTIPART, Content_Length=16 * MIB)
    for _ in range(2):
        connect(server, head + bytes(10 * MIB))
    wait_until(lambda: get_spooled_bytes(get_web_process(server)) == 20 * MIB, "the spool to fill")

    def post_padded_json(size, token=""):
        head = build_head("POST", "/api/corpora/", token, Content_Type="application/json", Content_Length=size)
        connection = connect(server, head)
        with suppress(ConnectionError):
            connection.sendall(b'{"name": "padded"}'.ljust(size))
        return read_response(connection)[0]

    assert post_padded_json(MIB + 1) == 503
    assert post_padded_json(MIB) == 401
    assert post_padded_json(2 * MIB, token) == 201


def test_build_environ_decodes_addresses_and_ignores_headers_with_underscores():
    headers = [("x-forwarded-for", "192.0.2.1"), ("x_forwarded_for", "192.0.2.2"), ("cookie", "a=1"), ("cookie", "b=2")]
    scope = SimpleNamespace(
        method="GET",
        path="/é/",
        query_string="",
        server="[::1]:8000",
        client="[fe80::1%2]:5000",
        http_version="1.1",
        scheme="http",
        headers=SimpleNamespace(items=lambda: headers),
    )
    environ = build_environ(scope)
    assert (environ["REMOTE_ADDR"], environ["SERVER_PORT"], environ["PATH_INFO"]) == ("fe80::1", "8000", "/\xc3\xa9/")
    assert (environ["HTTP_X_FORWARDED_FOR"], environ["HTTP_COOKIE"]) == ("192.0.2.1", "a=1; b=2")
