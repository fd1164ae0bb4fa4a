"""Input that exceeds each documented limit, sent to the command and the server under memory and CPU limits."""

import json
import shutil
import struct
import zipfile
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest

from annotation.models import Project
from corpus.models import Corpus
from crowdgold_core import limits
from crowdgold_core.accounts.services.tokens import create_token
from tests.factories.projects import Annotator
from tests.factories.span_answers import TEXT, build_span
from tests.factories.span_projects import create_span_project
from tests.helpers.environment import skip_unless

pytestmark = pytest.mark.sqlite
MAX_MEMORY_BYTES, MAX_CPU_SECONDS = 400 * 2**20, 20
IMPORT_COMMAND, IMPORT_ANNOTATIONS_COMMAND = ("import", "new"), ("import-annotations", "new", "--format", "brat")
CREATE_PROJECT_COMMAND = ("project", "create", "new", "--corpus", "old", "--scheme")


@pytest.fixture
def capped(cli):
    skip_unless(shutil.which("prlimit"), "prlimit is not installed")
    cli.command = ["prlimit", f"--data={MAX_MEMORY_BYTES}", f"--cpu={MAX_CPU_SECONDS}", *cli.command]
    cli.env["OPENBLAS_NUM_THREADS"] = "1"  # it reserves memory for every core
    return cli


def create_text_writer(build_content):
    return lambda path: path.write_text(build_content())


def write_oversized_sparse_file(path):
    with path.open("wb") as file:
        file.truncate(limits.MAX_UPLOAD_BYTES + 1)


def create_zip_bomb_writer(*names):
    """Return a writer of a ZIP file with the members `names`.

    Its directory declares a size over the limit, so no gigabytes are compressed.
    """

    def write_zip(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in names:
                archive.writestr(name, "0" * 10_000)
        data = bytearray(path.read_bytes())
        struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, limits.MAX_UNPACKED_BYTES + 1)
        path.write_bytes(data)

    return write_zip


def write_deeply_nested_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a/" * 1_000 + "text.txt", "text")


def build_scheme_json(count, **extra_fields):
    attribute = {"name": "label", "values": [{"name": f"label {number}"} for number in range(count)]}
    return json.dumps({"name": "s", "layers": [{"name": "item", "attributes": [attribute]}], **extra_fields})


OVERSIZED_FILE_CASES = {
    "upload size": (IMPORT_COMMAND, "a.csv", write_oversized_sparse_file, "512 M"),
    "unpacked workbook": (
        IMPORT_COMMAND,
        "a.xlsx",
        create_zip_bomb_writer("xl/workbook.xml", "xl/worksheets/sheet1.xml"),
        "unpacks to",
    ),
    "unpacked zip": (IMPORT_ANNOTATIONS_COMMAND, "a.zip", create_zip_bomb_writer("a.txt"), "2,048 M"),
    "nested folders": (IMPORT_ANNOTATIONS_COMMAND, "a.zip", write_deeply_nested_zip, "32 deep"),
    "rows": (
        IMPORT_COMMAND,
        "a.csv",
        create_text_writer(lambda: "text\n" + "a\n" * (limits.MAX_ROWS + 1)),
        "5,000,000 rows",
    ),
    "columns": (IMPORT_COMMAND, "a.csv", create_text_writer(lambda: "text" + ",a" * 200_000 + "\nb\n"), "500 columns"),
    "text length": (
        IMPORT_COMMAND,
        "a.csv",
        create_text_writer(lambda: "text\n" + "a" * (limits.MAX_TEXT_LENGTH + 1)),
        "1,000,000 characters",
    ),
    "endless line": (IMPORT_COMMAND, "a.txt", create_text_writer(lambda: "a" * 60_000_000), "1,000,000 characters"),
    "nested JSON": (
        IMPORT_COMMAND,
        "a.jsonl",
        create_text_writer(lambda: '{"text": "a", "b": ' + "[" * 10**5 + "]" * 10**5 + "}"),
        "32 deep",
    ),
    "labels": (
        CREATE_PROJECT_COMMAND,
        "a.json",
        create_text_writer(lambda: build_scheme_json(limits.MAX_LABELS + 1)),
        "500",
    ),
    "guidelines": (
        CREATE_PROJECT_COMMAND,
        "a.json",
        create_text_writer(lambda: build_scheme_json(2, guidelines="a" * 200_001)),
        "200,000",
    ),
    "scheme size": (CREATE_PROJECT_COMMAND, "a.toml", write_oversized_sparse_file, "8 M"),
    "nested scheme": (
        CREATE_PROJECT_COMMAND,
        "a.toml",
        create_text_writer(lambda: "layers = " + "[" * 10**5 + "]" * 10**5),
        "nested",
    ),
}


@pytest.mark.parametrize(("command", "name", "write", "limit"), OVERSIZED_FILE_CASES.values(), ids=OVERSIZED_FILE_CASES)
def test_command_rejects_file_over_limit_in_one_line(capped, tmp_path, command, name, write, limit):
    create_span_project(TEXT, name="old")
    write(tmp_path / name)
    result = capped(*command, tmp_path / name, check=False)
    (tmp_path / name).unlink()
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and name in line and limit in line
    assert (Corpus.objects.count(), Project.objects.count()) == (1, 1)


def test_server_rejects_request_over_limit_and_keeps_running(capped, start_server, admin):
    project = create_span_project(TEXT)
    Annotator(project, user=admin)
    server, token = start_server(capped), create_token(admin, "limits")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with httpx.Client(base_url=server.url, headers=headers, timeout=120, trust_env=False, verify=False) as http:
        work_path, mark = f"/api/work/{project.pk}", build_span("target", "offer")
        hit = http.post(f"{work_path}/next/").json()["hit"]["token"]
        for path, body, limit in [
            (f"{work_path}/submit/", {"hit": hit, "answers": [[mark] * (limits.MAX_MARKS + 1)]}, "5,000"),
            (f"{work_path}/submit/", {"hit": hit, "answers": [[mark] * 50_000]}, "5,000"),
            (f"{work_path}/submit/", {"hit": hit, "answers": [[]], "notes": {0: "a" * 5_001}}, "5,000"),
            (f"{work_path}/submit/", '{"answers": ' + "[" * 10**6 + "]" * 10**6 + "}", "32 levels"),
            (f"{work_path}/submit/", '{"answers": ' + "[" * 33 + "]" * 33 + "}", "32 levels"),
            (f"{work_path}/submit/", f'{{"hit": "{hit}", "answers": [[' + "{}," * 5_500_000 + "{}]]}", "2,000,000"),
            (f"{work_path}/spans/check/", {"text": "a", "answer": [1] * 1_900_000}, "100,000"),
            (f"{work_path}/spans/check/", {"text": "a" * (limits.MAX_TEXT_LENGTH + 1), "answer": []}, "1000000"),
            ("/api/corpora/", {"name": "a" * 201}, "200"),
        ]:
            error_response = http.post(path, content=body if isinstance(body, str) else json.dumps(body))
            assert error_response.status_code == 400 and limit in error_response.text, (
                str(body)[:80],
                error_response.text[:200],
            )

        # Send only the headers: the server must reject the request without reading the body.
        for content_type, size, limit in [
            ("application/json", 17, "16 MiB"),
            ("multipart/form-data; boundary=a", 514, "512 MiB"),
        ]:
            oversized_headers = headers | {"Content-Type": content_type, "Content-Length": str(size * 2**20)}
            with closing(HTTPConnection("127.0.0.1", server.port, timeout=120)) as http_connection:
                http_connection.request("POST", f"/api/corpora/{project.corpus_id}/imports/", headers=oversized_headers)
                response = http_connection.getresponse()
                assert response.status == 413 and limit in response.read().decode()

        assert http.post(f"{work_path}/submit/", json={"hit": hit, "answers": [[]]}).json()["worker"]["hits"] == 1
    assert "Starting it again" not in server.output and "Traceback" not in server.output
