"""A simulated annotator that answers gold correctly and uses the same views as a browser."""

import uuid
from typing import Any

from django.test import Client

from annotation.models import Project
from annotation.services.workers import join_project
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services.users import create_annotator


def create_client(user: User) -> Client:
    client = Client(headers={"host": "localhost"})
    client.force_login(user)
    return client


class InProcessAnnotator:
    def __init__(self, project: Project, user: User | None = None) -> None:
        self.project, self.hit = project, None
        self.gold = {gold.text: gold.answers[0] for gold in project.gold.all()}
        self.join_project(user)

    def join_project(self, user: User | None = None) -> None:
        user = user or create_annotator(uuid.uuid4().hex)
        join_project(self.project, user)
        self.client = create_client(user)

    def send_work_request(self) -> Any:
        """Submit the current HIT, or request one if there is none. Both take the project lock."""
        action, body = "next", {}
        if self.hit:
            default_answer = next(iter(self.gold.values()))
            answers = [self.gold.get(item["text"], default_answer) for item in self.hit["items"]]
            action, body = "submit", {"hit": self.hit["token"], "answers": answers}
        response = self.client.post(f"/api/work/{self.project.pk}/{action}/", body, "application/json")
        self.hit = response.json()["hit"]
        return response
