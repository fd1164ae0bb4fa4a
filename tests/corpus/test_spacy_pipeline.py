"""Tests downloading the spaCy pipeline from a conda channel that the test serves on loopback."""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

from corpus.nlp import spacy_pipeline
from crowdgold_core.exceptions import UserError
from tests.helpers.environment import REPOSITORY_ROOT

PACKAGE = f"spacy-model-{spacy_pipeline.PIPELINE_NAME}"


def build_archive(content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as tar:
        member = tarfile.TarInfo(
            f"site-packages/{spacy_pipeline.PIPELINE_NAME}/{spacy_pipeline.PIPELINE_NAME}-{spacy_pipeline.PIPELINE_VERSION}/meta.json"
        )
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.fixture
def channel(tmp_path):
    noarch = tmp_path / "served/channel/noarch"
    noarch.mkdir(parents=True)
    file = noarch / f"{PACKAGE}-{spacy_pipeline.PIPELINE_VERSION}-0.tar.bz2"
    file.write_bytes(build_archive(b"genuine"))
    sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
    record = {
        "name": PACKAGE,
        "version": spacy_pipeline.PIPELINE_VERSION,
        "build": "0",
        "build_number": 0,
        "sha256": sha256,
    }
    (noarch / "repodata.json").write_text(json.dumps({"packages": {file.name: {**record, "subdir": "noarch"}}}))
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served")) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/channel"
        yield SimpleNamespace(url=url, sha256=sha256, file=file, requests=requests)
        server.shutdown()


def test_fetch_downloads_once_for_concurrent_processes(channel, tmp_path):
    directory = tmp_path / "cache/pipeline"
    script = (
        "import sys, pathlib, corpus.nlp.spacy_pipeline as p; print(flush=True); input();"
        "print((p.fetch_pipeline(pathlib.Path(sys.argv[1]), *sys.argv[2:]) / 'meta.json').read_text())"
    )
    command = [sys.executable, "-c", script, directory, channel.url, channel.sha256]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(command, cwd=REPOSITORY_ROOT, **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.communicate()[0] for process in processes] == ["genuine\n"] * 3
    assert sum(path.endswith(".tar.bz2") for path in channel.requests) == 1


@pytest.mark.parametrize("fault", ["altered", "missing", "unlisted"])
def test_fetch_failure_raises_and_leaves_no_files(channel, tmp_path, fault):
    if fault == "altered":
        channel.file.write_bytes(build_archive(b"altered"))
    elif fault == "missing":
        channel.file.unlink()
    with pytest.raises(UserError, match=spacy_pipeline.PIPELINE_DIRECTORY_VARIABLE):
        spacy_pipeline.fetch_pipeline(
            tmp_path / "cache/pipeline", channel.url, "0" * 64 if fault == "unlisted" else channel.sha256
        )
    assert [path for path in (tmp_path / "cache").iterdir() if path.suffix != ".lock"] == []


def test_configured_directory_takes_precedence_and_requires_english_parser(tmp_path, monkeypatch):
    import spacy

    monkeypatch.setenv(spacy_pipeline.PIPELINE_DIRECTORY_VARIABLE, str(tmp_path))
    with pytest.raises(UserError, match="holds no spaCy pipeline"):
        spacy_pipeline.load_english_pipeline.__wrapped__()
    spacy.blank("it").to_disk(tmp_path)
    with pytest.raises(UserError, match="not an English"):
        spacy_pipeline.load_english_pipeline.__wrapped__()
