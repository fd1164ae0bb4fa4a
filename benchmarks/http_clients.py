"""Lead and annotator clients for a running server, with the cookies and headers that its pages send."""

import csv
import io
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import httpx
import psutil

JsonObject = dict[str, Any]
PASSWORD = "a throwaway benchmark password"
POLL_SECONDS = 0.02


def encode_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([columns, *rows])
    return text.getvalue().encode()


def generate_gold(texts: Sequence[str], labels: Sequence[str], count: int) -> dict[str, str]:
    """Return `count` gold labels by text. No text is in the corpus, so every corpus row remains a real item."""
    return {f"{texts[n % len(texts)]} [{n}]": labels[n % len(labels)] for n in range(count)}


def list_process_tree(*pids: int) -> list[psutil.Process]:
    roots = list(map(psutil.Process, pids))
    return [*roots, *(child for root in roots for child in root.children(recursive=True))]


def measure_cpu_seconds(*pids: int) -> float:
    """Return the CPU time of `pids` and their descendants, running or exited."""
    total = 0.0
    for process in list_process_tree(*pids):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def measure_pss_mib(*pids: int) -> int:
    total = 0
    for process in list_process_tree(*pids):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total >> 20


def describe_machine() -> str:
    return f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, load {os.getloadavg()[0]:.1f}"


class BenchmarkClient:
    def __init__(self, http: httpx.Client, link: str, **form: str) -> None:
        """Log in by submitting the form at `link`."""
        self.http = http
        http.get(link).raise_for_status()
        http.post(link, data={**form, "csrfmiddlewaretoken": http.cookies["csrftoken"]}).raise_for_status()
        http.headers.update({"X-CSRFToken": http.cookies["csrftoken"], "Accept": "application/json"})
        http.headers["Origin"] = str(http.base_url).rstrip("/")

    def post(self, path: str, **request: Any) -> JsonObject:
        return self.http.post(path, **request).raise_for_status().json()


class BenchmarkLeadClient(BenchmarkClient):
    def __init__(self, http: httpx.Client, setup_link: str) -> None:
        super().__init__(http, setup_link, username="lead", password1=PASSWORD, password2=PASSWORD)

    def wait_for_job(self, job: JsonObject) -> JsonObject:
        while job["state"] != "done":
            if job["state"] == "failed":
                raise RuntimeError(job["error"])
            time.sleep(POLL_SECONDS)
            job = self.http.get(job["url"]).raise_for_status().json()
        return job

    def create_project(self, name: str, texts: Sequence[str]) -> int:
        """Create a project, wait until `texts` are its items, and return its id."""
        corpus_id = self.post("/api/corpora/", json={"name": name})["id"]
        files = {"files": ("texts.csv", encode_csv(["text"], zip(texts)))}
        self.wait_for_job(self.post(f"/api/corpora/{corpus_id}/imports/", files=files))
        response_body = self.post("/api/projects/", json={"name": name, "corpus": corpus_id, "scheme": "plutchik8"})
        self.wait_for_job(response_body["job"])
        return response_body["project"]["id"]

    def link(self, project_id: int, kind: str) -> str:
        return self.post(f"/api/projects/{project_id}/entrances/", json={"kind": kind})["link"]


class BenchmarkAnnotatorClient(BenchmarkClient):
    """Answers gold correctly, so it stays trusted. The shared peer harness calls `fetch`, `submit` and `background`."""

    def __init__(self, http: httpx.Client, link: str, name: str, project: int, gold: dict[str, str]) -> None:
        super().__init__(http, link, name=name)
        self.work, self.gold = f"/api/work/{project}", gold
        self.hit: JsonObject | None = None
        self.hits_without_gold = 0

    def fetch(self) -> None:
        self.hit = self.hit or self.post(f"{self.work}/next/", json={})["hit"]
        if not self.hit:
            raise LookupError("no HIT")

    def submit(self, label: str) -> int:
        """Submit the current HIT, store the next one from the response, and return the number of real items judged."""
        assert self.hit
        token, gold_labels = self.hit["token"], [self.gold.get(item["text"]) for item in self.hit["items"]]
        answers = [[{"layer": "emotion", "attributes": {"label": gold_label or label}}] for gold_label in gold_labels]
        self.hit = None
        self.hit = self.post(f"{self.work}/submit/", json={"hit": token, "answers": answers})["hit"]
        self.hits_without_gold += not any(gold_labels)
        return gold_labels.count(None)

    def background(self) -> None:
        """Do nothing: the work page makes no background requests."""
