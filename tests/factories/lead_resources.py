"""Creates a lead who owns one of every object, and builds the URLs of those objects."""

import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import URLResolver, get_resolver, reverse

from annotation.services import feedback
from annotation.services.enrollment import personal_links
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.pay.payouts import create_next_payout
from annotation.services.projects import create_items, create_project
from annotation.services.workers import join_project
from classifier.model_file import read_model
from corpus.services import staged_uploads
from crowdgold.apps.pilots.services import pilots
from crowdgold.apps.training.models import TrainedModel
from crowdgold_core.accounts.services import invitations, tokens
from crowdgold_core.jobs.models import Job
from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.schemes.loading import load_scheme
from quality.metrics.cache import refresh_metrics
from quality.services.adjudication.adjudications import adjudicate_item
from quality.services.gold.changes import change_gold
from quality.services.gold.versions import build_revised_version
from quality.services.recomputation import process_pending_recomputations
from tests.factories.projects import SCHEME, Annotator, get_correct_label, get_wrong_label, make_project
from tests.helpers.environment import make_user

SAMPLE_MODEL_PATH = Path(__file__).parent.parent / "samples" / "format-1.model"
SPAN_URL_NAMES = {"project-spans", "work-documents", "work-document", "api-work-draft", "api-work-answer"}


class UrlRoute(NamedTuple):
    name: str
    route: str
    parameters: tuple[str, ...]


def iterate_routes(patterns=None, route="", parameters=()):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        full_route, all_parameters = route + str(pattern.pattern), (*parameters, *pattern.pattern.regex.groupindex)
        yield from (
            iterate_routes(pattern.url_patterns, full_route, all_parameters)
            if isinstance(pattern, URLResolver)
            else [UrlRoute(pattern.name, full_route, all_parameters)]
        )


@cache
def read_model_card_json():
    return msgspec.json.encode(read_model(SAMPLE_MODEL_PATH).card).decode()


class LeadResources:
    def __init__(self, name, admin):
        self.lead = lead = make_user(name, "lead")
        self.project = project = make_project(8, gold=10, lead=lead, name=f"{name}'s study", judgments=1)
        annotator, wrong_choices = Annotator(project), iter([get_wrong_label])
        annotator.work(lambda text: next(wrong_choices, get_correct_label)(text), hits=2)
        self.annotator, self.missed = annotator.user, annotator.worker.judgments.get(credit=0)
        self.item = item = project.items.filter(gold=None, judgments__isnull=False).first()
        self.spans = create_project(f"{name}'s spans", project.corpus, load_scheme("sentiml"), "sentence", lead)
        create_items(self.spans)
        join_project(self.spans, self.annotator)
        pilot = pilots.create_pilot(lead, f"{name}'s pilot", project.corpus, [SCHEME], ["one", "two"], size=2)
        pilots.populate_first_rounds(pilot)
        pilot.annotators.add(self.annotator)
        self.gold = gold = self.missed.item.gold
        change = change_gold(project, gold, build_revised_version(gold, reason="Put better."), lead)
        adjudicate_item(project, item.pk, build_label_answer(SCHEME, "joy"), lead)
        process_pending_recomputations(project)
        for owned_project in (project, self.spans):
            refresh_metrics(owned_project.pk)
        join_link, join_path = create_join_link(project, lead)
        job = Job.objects.create(
            name="quality.export", user=lead, project_id=project.pk, state="failed", result={"file": f"{name}.csv"}
        )
        (settings.FILES / f"{name}.csv").write_text("text\n")
        self.model = TrainedModel.objects.create(
            name=name, project=project, job_id=job.pk, card_json=read_model_card_json()
        )
        self.restore_files()
        tokens.create_token(lead, "script")
        self.secrets = {
            "join": join_path,
            "link-invitation": invitations.create_invitation_link(admin, "lead"),
            "link-password": invitations.create_password_link(admin, make_user(f"forgetful {name}")),
            "link-setup": "/setup/spent/",
        }
        self.ids = {
            "project_id": project.pk,
            "corpus_id": project.corpus_id,
            "upload_id": project.corpus.uploads.get().pk,
            "document_id": item.document_id,
            "sentence_id": item.segment_id,
            "item_id": item.pk,
            "worker_id": annotator.worker_id,
            "entrance_id": join_link.pk,
            "payout_id": create_next_payout(project, "other", lead).pk,
            "feedback_id": feedback.create_dispute(annotator.worker, self.missed.pk, "Really?").pk,
            "change_id": change.pk,
            "job_id": job.pk,
            "model_id": self.model.pk,
            "pilot_id": pilot.pk,
            "annotator_id": self.annotator.pk,
            "token_id": lead.tokens.get().pk,
            "link_id": invitations.get_valid_links(invitations.Purpose.INVITATION).latest("pk").pk,
            "user_id": lead.pk,
            "pk": lead.pk,
            "token": staged_uploads.stage_upload(lead, [SimpleUploadedFile("new.csv", b"text\nA text.\n")], None).token,
            "signed": personal_links.build_personal_link(annotator.worker).split("/")[-2],
            "arm": 1,
            "number": 1,
        }
        annotator.work(hits=1)  # so that something is owed again

    def restore_files(self):
        """Restore the model file if a request deleted it, which a rollback does not undo."""
        if not self.model.path.exists():
            self.model.path.parent.mkdir(exist_ok=True)
            shutil.copy(SAMPLE_MODEL_PATH, self.model.path)

    def get_url_arguments(self, url):
        """Return the arguments of `url`. An unknown parameter raises KeyError: add an object for it in `__init__`."""
        ids = self.ids | {"name": "trust" if "worker_id" in url.parameters else "labels-by-genre"}
        if url.name in self.secrets:
            ids["secret"] = self.secrets[url.name].split("/")[-2]
        if "/gold/" in url.route:
            ids["item_id"] = self.gold.pk
        if url.name in SPAN_URL_NAMES:
            ids |= {"project_id": self.spans.pk, "item_id": self.spans.items.first().pk}
        return {name: ids[name] for name in url.parameters}

    def path(self, url, **overrides):
        return reverse(url.name, kwargs=self.get_url_arguments(url) | overrides)
