"""Simulated workers over HTTP, and their record of the HITs that the server acknowledged."""

import threading
import time
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count
from random import Random

import httpx

from tests.faults.retrying_client import TIMEOUT_SECONDS, RetryingClient
from tests.helpers.environment import wait_until

LABELS = ("joy", "trust", "fear", "surprise", "sadness", "disgust", "anger", "anticipation")
PAY = Decimal("0.07")
SPAMMER_RATIO, LATE_SPAMMER_RATIO = 0.2, 0.1  # a late spammer starts accurately, so real work gets tainted
MAX_HITS_PER_WORKER = 150  # then the worker leaves, abandoning a HIT


def build_item_text(number):
    return f"item {number} is {LABELS[number % len(LABELS)]}"


@dataclass
class AcknowledgementLog:
    hits: dict = field(default_factory=dict)  # worker's name -> token -> {text: label}

    @property
    def judgments(self):
        return sum(len(answers) for worker_hits in list(self.hits.values()) for answers in list(worker_hits.values()))


class HttpWorkerPool:
    """Runs `size` concurrent workers, unthrottled until `goal` HITs are acknowledged and throttled after that."""

    def __init__(self, url, link, project_id, size, seed):
        self.url, self.link, self.project_id, self.seed = url, link, project_id, seed
        self.record, self.acknowledged, self.goal = AcknowledgementLog(), 0, 0
        self.troubles, self.failures, self.lost_replies = [], [], []
        self.losing = self.stopping = False
        self._numbers, self._turn, self._paused, self._busy = count(1), threading.Condition(), False, 0
        self._threads = [threading.Thread(target=self._run_thread, daemon=True) for _ in range(size)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self.stopping = True
        for thread in self._threads:
            thread.join(0 if error[0] else TIMEOUT_SECONDS)

    def wait_for(self, condition, description):
        def check_condition():
            if self.failures:
                raise self.failures[0]
            return condition()

        return wait_until(check_condition, description, TIMEOUT_SECONDS)

    def request_hits(self, hit_count):
        """Raise the goal to at least `hit_count` more HITs, without waiting."""
        self.goal = max(self.goal, self.acknowledged + hit_count)

    def wait_for_hits(self, hits):
        """Block until `hits` more HITs have been acknowledged."""
        goal = self.acknowledged + hits
        self.request_hits(hits)
        self.wait_for(lambda: self.acknowledged >= goal, f"{hits} more HITs")

    @contextmanager
    def pause_workers(self):
        """Pause the workers, and enter the block once no request is in flight."""
        with self._turn:
            self._paused = True
        try:
            self.wait_for(lambda: not self._busy, "the last replies")
            yield
        finally:
            with self._turn:
                self._paused = False
                self._turn.notify_all()

    @contextmanager
    def _track_request(self):
        with self._turn:
            self._turn.wait_for(lambda: not self._paused)
            self._busy += 1
        try:
            yield
        finally:
            with self._turn:
                self._busy -= 1

    def _run_thread(self):
        try:
            while not self.stopping:
                self._run_worker(next(self._numbers))
        except BaseException as failure:
            self.failures.append(failure)

    def _run_worker(self, worker_number):
        rng, name = Random(f"{self.seed} {worker_number}"), f"simulated {worker_number}"
        behaviour_draw = rng.random()
        accurate_hit_count = (
            0
            if behaviour_draw < SPAMMER_RATIO
            else rng.randint(2, 8)
            if behaviour_draw < SPAMMER_RATIO + LATE_SPAMMER_RATIO
            else MAX_HITS_PER_WORKER
        )
        client, api = (
            RetryingClient(self.url, f"2001:db8:{worker_number:x}::1", self.troubles),
            f"/api/work/{self.project_id}",
        )
        with self._track_request():
            client.get(self.link)
            self._send_post(client, rng, self.link, data={"name": name})
            worker_hits = self.record.hits[name] = {}
            client.get(f"/work/{self.project_id}/")
            response_body = self._send_post(client, rng, f"{api}/next/").json()
        hit_limit = rng.randint(3, MAX_HITS_PER_WORKER)
        while response_body["state"] != "ended" and len(worker_hits) < hit_limit and not self.stopping:
            self._throttle_worker(rng, force=not response_body["hit"])
            with self._track_request():
                if not (hit := response_body["hit"]):
                    response_body = self._send_post(client, rng, f"{api}/next/").json()
                    continue
                accuracy = 0.9 if len(worker_hits) < accurate_hit_count else 0
                texts = [item["text"] for item in hit["items"]]
                labels = [text.split()[-1] if rng.random() < accuracy else rng.choice(LABELS) for text in texts]
                answers = [[{"layer": "emotion", "attributes": {"label": label}}] for label in labels]
                response_body = self._send_post(
                    client, rng, f"{api}/submit/", json={"hit": hit["token"], "answers": answers}
                ).json()
                assert hit["token"] not in worker_hits, f"{name} was handed a HIT that had been acknowledged"
                worker_hits[hit["token"]] = dict(zip(texts, labels, strict=True))
                reported_totals = response_body["worker"]["hits"], Decimal(response_body["worker"]["earned"])
                assert reported_totals == (len(worker_hits), len(worker_hits) * PAY), (
                    f"{name} did {len(worker_hits)} HITs and was told {reported_totals}"
                )
                with self._turn:
                    self.acknowledged += 1
        assert response_body["reason"] in ("", "stopped", "leased"), f"{name} was sent home: {response_body['message']}"
        client.http.close()

    def _throttle_worker(self, rng, force):
        deadline = time.monotonic() + rng.uniform(0.5, 1.5)
        while (force or self.acknowledged >= self.goal) and time.monotonic() < deadline and not self.stopping:
            time.sleep(0.05)

    def _send_post(self, client, rng, path, **options):
        if self.losing:
            # An immediate disconnect makes the retry race the first attempt. Otherwise the response is discarded.
            cookies = [deepcopy(cookie) for cookie in client.http.cookies.jar]
            with suppress(httpx.TransportError):
                client.send("POST", path, timeout=httpx.Timeout(60, read=rng.choice([0.001, 60])), **options)
            client.http.cookies.clear()
            for cookie in cookies:
                client.http.cookies.jar.set_cookie(cookie)
            self.lost_replies.append(path)
        return client.post(path, **options)
