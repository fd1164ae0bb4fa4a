"""Prolific participants who use the join page and the work API."""

from datetime import timedelta
from decimal import Decimal
from hashlib import sha256

from django.db.models import F
from django.test import Client

from annotation.models import Hit, PlatformSubmission, Worker
from annotation.services.enrollment.join_links import create_join_link
from tests.factories.projects import get_correct_label

COMPLETION_CODES = {"completed": "DONE", "screened_out": "OUT", "no_work": "NONE", "no_consent": "NOPE"}


def make_prolific_id(name):
    return sha256(str(name).encode()).hexdigest()[:24]


def make_query(name, study="study", session=1):
    ids = map(make_prolific_id, (name, study, f"{name} {study} {session}"))
    return "?PROLIFIC_PID={}&STUDY_ID={}&SESSION_ID={}".format(*ids)


def create_prolific_link(project, **terms):
    """Create a Prolific join link for `project`. Amounts and percentages in `terms` may be strings."""
    terms = {name: Decimal(value) if isinstance(value, str) else value for name, value in terms.items()}
    return create_join_link(project, None, kind="prolific", codes=COMPLETION_CODES, **terms)[1]


def advance_time(**duration):
    """Subtract `duration` from the timestamps of all HITs, submissions and workers."""
    delta = timedelta(**duration)
    time_fields = {
        Hit: ("leased_at", "expires_at", "submitted_at"),
        PlatformSubmission: ("started_at", "expires_at", "code_given_at"),
        Worker: ("joined_at",),
    }
    for model, field_names in time_fields.items():
        model.objects.update(**{name: F(name) - delta for name in field_names})


class ProlificParticipant(Client):
    def __init__(self, project, link, name, study="study"):
        super().__init__()
        self.project, self.name, self.participant_id = project, name, make_prolific_id(name)
        self.open_session(link, study)

    def open_session(self, link, study="study", session=1):
        self.link = link.partition("?")[0] + make_query(self.name, study, session)
        return self

    def get_worker(self):
        return self.project.workers.get(platform_id=self.participant_id)

    def join(self):
        assert self.post(self.link).url == f"/work/{self.project.pk}/"
        return self

    def request_hit(self):
        return self.post(f"/api/work/{self.project.pk}/next/").json()

    def submit_hit(self, hit, choose=get_correct_label):
        answers = [[{"layer": "emotion", "attributes": {"label": choose(item["text"])}}] for item in hit["items"]]
        body = {"hit": hit["token"], "answers": answers}
        return self.post(f"/api/work/{self.project.pk}/submit/", body, "application/json")

    def work(self, choose=get_correct_label, hits=100):
        response = self.request_hit()
        for _ in range(hits):
            if not response["hit"]:
                break
            response = self.submit_hit(response["hit"], choose).json()
        return response

    def finish(self):
        self.post(f"/work/{self.project.pk}/me/", {"finish": "1"})
        return self.request_hit()
