"""Creates one of every object that has a URL, with markup in every user-controlled text."""

import csv
import io
from dataclasses import dataclass
from random import Random

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from msgspec.structs import replace

from annotation.models import Feedback
from annotation.services import feedback
from annotation.services.assignment import hit_submission
from annotation.services.assignment.worker_context import lock_worker
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.pay.payouts import create_next_payout
from annotation.services.projects import create_items, create_project
from corpus.models import Segment
from corpus.services import staged_uploads
from corpus.services.corpora import create_corpus, find_corpus
from corpus.services.imports import add_texts
from corpus.services.text_files import CorpusImportOptions
from corpus.tasks.imports import enqueue_corpus_import
from crowdgold.apps.exports.tasks.exports import start_export
from crowdgold.apps.exports.tasks.releases import start_release
from crowdgold.apps.pilots.services.pilots import add_remark, find_arm
from crowdgold.apps.pilots.tasks.pilots import start_pilot
from crowdgold.apps.training.models import TrainedModel
from crowdgold.apps.training.tasks.training import enqueue_project_training
from crowdgold_core.accounts.services.tokens import create_token
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme
from quality.services.gold.changes import change_gold
from quality.services.gold.versions import build_revised_version
from tests.factories.projects import Annotator
from tests.factories.span_answers import SENTIML, TEXT, build_marks

MARKUP_SOURCES = set()


def build_markup(source):
    """Return markup that, unescaped, breaks out of an attribute, a script, a title and a text area.

    `source` identifies the field.
    """
    MARKUP_SOURCES.add(source)
    return f"{source}\"' evil=1></script></title></textarea><x-evil id={source}>&amp;"


def build_markdown_markup(source):
    return (
        f"{build_markup(source)}\n\n<x-evil id={source}>\n\n[a](javascript:evil) ![b](x 'a\" evil=\"1')"
        " <javascript:evil>"
    )


LABELS = [build_markup("label") + suffix for suffix in ("a", "b", "c")]
VALUES = tuple(AttributeValue(name, build_markup("definition"), build_markup("example")) for name in LABELS)
SCHEME = Scheme(
    build_markup("scheme"),
    (
        Layer(
            build_markup("layer"), attributes=(Attribute(build_markup("attribute"), VALUES, help=build_markup("help")),)
        ),
    ),
    question=build_markup("question"),
    guidelines=build_markdown_markup("guideline"),
)
WORDS = ("happy", "afraid", "angry")


def build_text(number):
    return f"{build_markup('text')} number {number} was {WORDS[number % 3]}"


def get_correct_label(text):
    return LABELS[WORDS.index(text.split()[-1])]


def create_noisy_chooser(seed):
    rng = Random(seed)
    return lambda text: get_correct_label(text) if "gold" in text or rng.random() < 0.7 else rng.choice(LABELS)


def build_csv_upload(name, rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return SimpleUploadedFile(name.replace("/", "") + ".csv", text.getvalue().encode())


@dataclass
class FullStudy:
    ids: dict  # by URL parameter name
    span_ids: dict  # overrides for the span project
    links: list  # URLs that contain a secret
    client: Client


def create_full_study(admin):
    admin.name = build_markup("account")
    admin.save()
    create_token(admin, build_markup("token"))
    header = ["id", "text", "genre", build_markup("column")]
    rows = [
        [f"{build_markup('id')}{n}", build_text(n), f"{build_markup('genre')}{n % 2}", LABELS[n % 2]] for n in range(60)
    ]
    imported_upload = staged_uploads.stage_upload(
        admin, [build_csv_upload(build_markup("file"), [header, *rows])], None
    )
    enqueue_corpus_import(build_markup("corpus"), imported_upload, CorpusImportOptions(), admin)
    run_pending_tasks()
    corpus = find_corpus(build_markup("corpus"))
    staged_upload = staged_uploads.stage_upload(admin, [build_csv_upload(build_markup("file"), [header, *rows])], None)
    ids, links = _create_label_project(admin, corpus)
    client = Client()
    client.force_login(admin)
    ids |= {"corpus_id": corpus.pk, "upload_id": corpus.uploads.get().pk, "token": staged_upload.token}
    ids |= {"sentence_id": Segment.objects.earliest("pk").pk, "number": 1, **_create_pilot(admin, corpus)}
    span_ids = _create_span_project(admin)
    run_pending_tasks()
    assert list(Job.objects.exclude(state="done").values_list("title", "error")) == []
    return FullStudy(ids | {"model_id": TrainedModel.objects.get().pk}, span_ids, links, client)


def _create_label_project(admin, corpus):
    project = create_project(build_markup("project"), corpus, SCHEME, "sentence", admin)
    create_items(project)
    texts = [f"gold {build_text(number)}" for number in range(30)]
    add_gold(
        project,
        [
            NewGold(text, [build_label_answer(SCHEME, get_correct_label(text))], build_markup("reason"))
            for text in texts
        ],
        admin,
    )
    join_link, link = create_join_link(
        project, admin, note=build_markup("entrance"), consent=build_markdown_markup("consent")
    )
    careless = Annotator(project, build_markup("worker"))
    careless.work(lambda text: LABELS[LABELS.index(get_correct_label(text)) - 1], hits=1)
    missed = careless.worker.judgments.first()
    dispute = feedback.create_dispute(careless.worker, missed.pk, build_markup("contest"))
    for seed in range(3):
        Annotator(project, f"{build_markup('worker')}{seed}").work(create_noisy_chooser(seed), hits=14)
    admin_annotator = Annotator(project, user=admin)
    admin_annotator.work(get_correct_label, hits=1)
    note = feedback.store_feedback(admin_annotator.worker, missed.item_id, Feedback.Kind.NOTE, build_markup("note"))
    feedback.resolve_feedback(note, Feedback.Verdict.READ, build_markup("reply"))
    gold = project.gold.get(pk=missed.item_id)
    change = change_gold(project, gold, build_revised_version(gold, reason=build_markup("reason") + "!"), admin)
    job = start_export(project, "csv", admin)
    start_release(project, [], 1, admin)
    enqueue_project_training(project, admin, name=build_markup("model"), quick=True)
    ids = {
        **{"project_id": project.pk, "item_id": project.items.earliest("pk").pk, "gold_id": gold.pk},
        **{"worker_id": careless.worker_id, "user_id": careless.user.pk, "pk": careless.user.pk, "job_id": job.pk},
        **{"entrance_id": join_link.pk, "feedback_id": dispute.pk, "change_id": change.pk},
        "payout_id": create_next_payout(project, "other", admin).pk,
    }
    return ids, [link]


def _create_pilot(admin, corpus):
    annotators = [build_markup("pilot-annotator") + suffix for suffix in "ab"]
    pilot, _ = start_pilot(
        admin, name=build_markup("pilot"), corpus=corpus, schemes=[SCHEME], annotators=annotators, size=4
    )
    run_pending_tasks()
    project = find_arm(pilot, 1).last.project
    for label, user in zip(LABELS, pilot.annotators.all(), strict=False):
        Annotator(project, user=user).work(lambda text, label=label: label)
    add_remark(pilot, 1, project.items.first().segment_id, admin, build_markup("remark"))
    return {"pilot_id": pilot.pk, "arm": 1}


def _create_span_project(admin):
    corpus = create_corpus(build_markup("corpus") + " of spans", owner=admin)
    add_texts(corpus, [(f"{build_markup('id')}{n}", f"{TEXT} {build_markup('text')} {n}", "", {}) for n in range(16)])
    corpus.refresh_from_db()
    scheme = replace(SENTIML, guidelines=build_markdown_markup("guideline"))
    project = create_project(build_markup("project") + " of spans", corpus, scheme, "sentence", admin, judgments=2)
    create_items(project)
    for pairs in (
        [("offer", "generous"), (build_markup("text"), "old")],
        [("winter", "cruel"), (build_markup("text"), "old")],
    ):
        annotator = Annotator(project, build_markup("worker"))
        lease = annotator.next()
        answers = [build_marks(*pairs, text=leased_item.text) for leased_item in lease.shown]
        with lock_worker(project.pk, annotator.worker_id) as context:
            hit_submission.submit_hit(context, hit_submission.HitSubmission(lease.token, answers))
    Annotator(project, user=admin)
    item = project.judgment_set.first().item
    return {
        "project_id": project.pk,
        "item_id": item.pk,
        "document_id": item.document_id,
        "worker_id": annotator.worker_id,
    }
