"""Wrote the samples in this directory. It imports Crowdgold 0.1.1, and runs with no other version.

    cd CHECKOUT_OF_0.1.1 && PYTHONPATH=. python THIS_FILE study|jobs|release|names

An existing sample is never replaced. Every account, secret and judgment in them is made up by this script.
"""

# ruff: noqa: E402
import gzip
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

SCRATCH = tempfile.TemporaryDirectory()
os.environ |= {"CROWDGOLD_HOME": f"{SCRATCH.name}/home", "CROWDGOLD_ENCODERS": "none"}

from crowdgold.startup import open_home

open_home()

import msgspec
from accounts import invitations, tokens
from accounts.models import OneTimeLink
from annotation.entry import personal_links
from annotation.entry.entrances import create_entrance
from annotation.gold import NewGold, add_gold
from annotation.guidelines import revise_scheme
from annotation.handout import submitting
from annotation.handout.turn import turn_of
from annotation.pay.ledger import pooled_accounts, totals
from annotation.pay.payouts import pay_out
from annotation.projects import change_rules, create_project, stock
from annotation.tasks.stocking import start_stocking
from classifier.models import TrainedModel
from classifier.tasks.predicting import start_predicting
from classifier.tasks.training import start_on_files, start_on_project
from corpus.corpora import create_corpus
from corpus.files import Options
from corpus.importing import add_texts
from corpus.report import Report
from corpus.tasks.importing import start_import
from corpus.tasks.splitting import start_split
from crowdgold.demo.study import MARKED_SENTENCES, create_demo
from crowdgold.tasks.demo import run_demo_crowd
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F, Max
from django.test import Client
from formats.releases import record
from jobs import registry, running
from jobs.models import Job
from jobs.queue import enqueue, run_pending
from msgspec.structs import replace
from quality.adjudication.rulings import rule
from quality.clause_gold import take_from_sentences
from quality.gold.versions import Version
from quality.pilots.running import find_arm
from quality.planning import Guesses
from quality.priors import examples, store_priors
from quality.recounting import drain
from quality.releases.writing import release
from quality.tasks.exporting import start_export
from quality.tasks.importing import start_importing
from quality.tasks.pilots import start_main_job, start_pilot
from quality.tasks.releasing import start_release
from schemes.answers import Answer, label_answer
from schemes.scheme import Attribute, Layer, Scheme, Value
from tests.installation import Installation
from tests.study import Annotator
from tests.support import make_user

from annotation import workers
from annotation.models import Gold, Hit, Project
from classifier.model_file import Header
from corpus import incoming
from crowdgold.backups import layout
from quality import modelling
from quality.tasks.clause_gold import start_taking_gold
from quality.tasks.gold import start_growing
from quality.tasks.planning import start_plan
from tests.services import Postgres

OUTPUT_DIRECTORY = Path(__file__).resolve().parent
FAR_FUTURE = datetime(2100, 1, 1, tzinfo=UTC)  # so that the samples' sessions, links and open lease never expire
LABELS = ("joy", "sadness", "fear", "anger")
NOUNS = ["soup", "film", "walk", "song", "book", "trip", "show", "game", "talk", "play", "gift", "view"]
TEMPLATES = {"The {} was lovely.": "joy", "The {} scared me.": "fear", "We cried because the {} had ended.": "sadness"}
TEXTS = [template.format(noun) for noun in NOUNS for template in TEMPLATES]
CLI = Installation(settings.HOME)


def build_scheme(labels=LABELS, multiple=False):
    attribute = Attribute("label", tuple(map(Value, labels)), multiple=multiple)
    return Scheme("feelings", (Layer("emotion", attributes=(attribute,)),), "Which feeling?", "Choose the *closest*.")


SCHEME = build_scheme()


def get_true_label(text):
    return "joy" if "lovely" in text else "fear" if "scared" in text else "sadness"


def create_text_corpus(name, texts, lead=None):
    corpus = create_corpus(name, owner=lead)
    genres = ("blog", "review")
    add_texts(corpus, [(f"s{n}", text, genres[n % 2], {"old": LABELS[n % 3]}) for n, text in enumerate(texts)])
    corpus.refresh_from_db()
    return corpus


def create_stocked_project(name, texts, lead=None, scheme=SCHEME, gold_count=0, **rules):
    project = create_project(name, create_text_corpus(name, texts, lead), scheme, "sentence", lead, **rules)
    stock(project)
    add_outside_gold(project, gold_count)
    return project


def add_outside_gold(project, count, templates=("Prize {} was lovely.", "Storm {} scared me.", "Loss {} hurt.")):
    texts = [templates[n % len(templates)].format(n) for n in range(count)]
    if texts:
        add_gold(project, [NewGold(text, [label_answer(project.scheme, get_true_label(text))]) for text in texts], None)


def add_corpus_gold(project, text, *labels):
    add_gold(project, [NewGold(text, [label_answer(project.scheme, *labels)], "The lead chose it.")], None)


def create_clause_project(name, source, lead=None, **options):
    project = create_project(name, source.corpus, source.scheme, "clause", lead)
    stock(project)
    take_from_sentences(project, source, lead, **options)
    return project


def run_worker(project, name, choose=get_true_label, hits=1000, user=None):
    """`choose` returns the labels of a text, joined by "|"."""
    annotator = Annotator(project, name, user)
    lease = annotator.next()
    for _ in range(hits):
        if not hasattr(lease, "token"):
            break
        texts = [get_judged_text(shown) for shown in lease.shown]
        answers = [label_answer(project.scheme, *choose(text).split("|")) for text in texts]
        with turn_of(project.pk, annotator.worker_id) as turn:
            lease = submitting.submit(turn, submitting.Submission(lease.token, answers)).next
    drain(project)
    return annotator


def get_judged_text(shown):
    return " ".join(shown.text[start:end] for start, end in json.loads(shown.ranges)) if shown.ranges else shown.text


def run_pilot(name, corpus, lead, size):
    annotators = [f"{name} A", f"{name} B"]
    pilot, job = start_pilot(lead, name=name, corpus=corpus, schemes=[SCHEME], annotators=annotators, size=size)
    running.run_job(job.pk)
    for user in pilot.annotators.order_by("pk"):
        run_worker(find_arm(pilot, 1).last.project, None, user=user)
    return pilot


def join_by_link(project, link, participant_id=None, name=""):
    client = Client(HTTP_HOST="localhost")
    query = f"?PROLIFIC_PID={participant_id}&STUDY_ID={'a' * 24}&SESSION_ID={participant_id}" if participant_id else ""
    assert client.post(link.partition("?")[0] + query, {"name": name}).url == f"/work/{project.pk}/"
    return client


def lease_hit(client, project):
    return client.post(f"/api/work/{project.pk}/next/").json()["hit"]


def submit_hit(client, project, hit, choose=get_true_label):
    answers = [[{"layer": "emotion", "attributes": {"label": choose(item["text"])}}] for item in hit["items"]]
    body = {"hit": hit["token"], "answers": answers}
    response = client.post(f"/api/work/{project.pk}/submit/", body, "application/json")
    assert response.status_code == 200, response.content
    return response.json()["hit"]


def submit_hits(client, project, count, choose=get_true_label):
    hit = lease_hit(client, project)
    for _ in range(count):
        hit = hit and submit_hit(client, project, hit, choose)
    return hit


def get_new_path(name):
    path = OUTPUT_DIRECTORY / name
    assert not path.exists(), f"{path} exists, and a sample is never replaced."
    return path


def create_two_levels(lead):
    """A pilot, its main job and a clause project. Then the sentence scheme gains a label, and a gold is adjudicated."""
    pilot = run_pilot("pilot", create_text_corpus("stories", TEXTS, lead), lead, size=12)
    sentences, job = start_main_job(pilot, 1, "sentences", lead)
    running.run_job(job.pk)
    sentences.refresh_from_db()
    voters = [run_worker(sentences, f"sentence voter {n}") for n in range(3)]
    clauses = create_clause_project("clauses", sentences, lead)
    run_worker(clauses, None, user=voters[0].user)
    for n in range(2):
        run_worker(clauses, f"clause voter {n}")
    revise_scheme(sentences, build_scheme([*LABELS, "awe"]), lead)
    ungraded_items = sentences.items.filter(gold__isnull=True)
    for word in ("cried", "lovely"):
        rule(
            sentences,
            ungraded_items.filter(text__contains=word).first().pk,
            label_answer(sentences.scheme, "awe"),
            lead,
        )
    item = ungraded_items.filter(text__contains="scared").first()
    rule(sentences, item.pk, label_answer(SCHEME, "anger"), lead)
    add_corpus_gold(sentences, item.text, "fear")


def create_stale_clause_gold(lead):
    """The clause gold says anger, though those voters were rejected. It has tainted an accurate worker."""
    sentences = create_stocked_project("stale sentences", TEXTS[:18], lead)
    wrong_voters = [run_worker(sentences, f"angry voter {n}", lambda text: "anger") for n in range(3)]
    clauses = create_clause_project("stale clauses", sentences, lead)
    for voter in wrong_voters:
        workers.reject(voter.worker, lead)
    drain(sentences)
    for n in range(3):
        run_worker(sentences, f"later voter {n}")
    assert run_worker(clauses, "accurate worker").worker.trust == 0


def create_prolific_study(lead):
    """Mostly joy, so a worker who always answers joy is trusted. There are payouts, an erasure and a screen-out."""
    texts = [f"Day {n} scared me." if n % 5 == 4 else f"Day {n} was lovely." for n in range(24)]
    project = create_stocked_project("prolific", texts, lead, budget=Decimal(20))
    add_outside_gold(project, 20, ["Prize {} was lovely."] * 9 + ["Storm {} scared me."])
    terms = {"base_reward": Decimal("0.30"), "hits_covered": 2, "screen_out_reward": Decimal("0.05")}
    link = create_entrance(project, lead, kind="prolific", **terms)[1]
    submit_hits(join_by_link(project, link, "c" * 24), project, 99, lambda text: "joy")
    submit_hits(join_by_link(project, link, "d" * 24), project, 99, lambda text: "anger")
    submit_hits(join_by_link(project, link, "e" * 24), project, 99)
    submit_hits(join_by_link(project, link, "test"), project, 3)
    pay_out(project, "prolific", lead)
    workers.erase(project.workers.get(platform_id="e" * 24), lead)
    submit_hits(join_by_link(project, link, "f" * 24), project, 4)
    assert not project.workers.get(platform_id="c" * 24).tainted


def create_overrun(lead):
    """A covered HIT expires, pay is lowered, and both HITs are submitted: the cost is 1.50 of a budget of 1.30."""
    project = create_stocked_project("overrun", TEXTS, lead, gold_count=15, budget=Decimal("1.30"), pay=Decimal("0.50"))
    link = create_entrance(project, lead, kind="prolific", base_reward=Decimal(1), hits_covered=2)[1]
    client = join_by_link(project, link, "b" * 24)
    expired_hit = submit_hits(client, project, 1)
    project.hits.filter(state=Hit.State.OPEN).update(expires_at=F("leased_at") - timedelta(seconds=1))
    change_rules(project, lead, pay=Decimal(0))
    run_worker(project, "colleague", hits=2)
    project.workers.update(cursor=project.items.aggregate(last=Max("ticket"))["last"])  # so the new HIT has new items
    submit_hit(client, project, lease_hit(client, project))
    submit_hit(client, project, expired_hit)
    assert totals(pooled_accounts(project.workers.all())).cost == Decimal("1.50")


def create_multi_label_project(name, lead=None, **rules):
    project = create_stocked_project(name, TEXTS[:9], lead, build_scheme(multiple=True), gold_count=6, **rules)
    for n, second_label in enumerate(("anger", "anger", "sadness")):
        answers = {"joy": f"joy|{second_label}", "fear": "fear|anger", "sadness": "sadness"}
        run_worker(
            project,
            f"{name} {n}",
            lambda text, answers=answers: answers[get_true_label(text)] if text in TEXTS else get_true_label(text),
        )
    return project


def create_single_label_project(name, lead=None, **rules):
    """It has duplicate, contradicted, unmet and retired gold, an adjudication, a tie, taint and a rejection."""
    project = create_stocked_project(name, [TEXTS[0], *TEXTS[:15]], lead, **rules)
    add_corpus_gold(project, TEXTS[0], "joy")
    add_corpus_gold(project, TEXTS[1], "anger")
    add_outside_gold(project, 7)
    workers.reject(run_worker(project, f"{name} rejected", hits=2).worker, lead)
    revise_scheme(project, replace(SCHEME, guidelines="Read <b>twice</b>; 2 of 3 [agree](javascript:go())."), lead)
    run_worker(project, f"{name} spammer", lambda text: "anger")
    for n in range(3):
        answers = {TEXTS[5]: LABELS[n], TEXTS[6]: LABELS[n % 2]}
        run_worker(project, f"{name} {n}", lambda text, answers=answers: answers.get(text, get_true_label(text)))
    rule(project, project.items.get(text=TEXTS[7]).pk, label_answer(SCHEME, "anger"), lead)
    add_corpus_gold(project, TEXTS[8], "anger")
    add_texts(project.corpus, [("late", "Nobody met this lovely text.", "blog", {})])
    stock(project)
    add_corpus_gold(project, "Nobody met this lovely text.", "joy")
    drain(project)
    return project


def make_study():
    lead = make_user("lead", "admin")
    create_two_levels(lead)
    create_stale_clause_gold(lead)
    create_prolific_study(lead)
    create_overrun(lead)
    create_multi_label_project("multi-label", lead, aggregation="majority")
    modelling.refit(create_multi_label_project("multi-label model", lead, aggregation="model"))
    create_single_label_project("contradicted gold", lead)
    team = create_stocked_project("team", TEXTS, lead, gold_count=15)
    join_link = create_entrance(team, lead)[1]
    worker_client = join_by_link(team, join_link, name="Zoë")
    open_hit = submit_hits(worker_client, team, 2)
    lead_client = Client()
    lead_client.force_login(lead)
    credentials = {
        "team_project_id": team.pk,
        "lead_session": lead_client.cookies["sessionid"].value,
        "worker_session": worker_client.cookies["sessionid"].value,
        "open_hit_token": open_hit["token"],
        "personal_link": personal_links.link_of(team.workers.get()),
        "join_link": join_link,
        "invitation_link": invitations.invite(lead, "lead"),
        "password_link": invitations.password_path(lead, make_user("colleague")),
        "api_token": tokens.create_token(lead, "script"),
    }
    Session.objects.update(expire_date=FAR_FUTURE)
    OneTimeLink.objects.update(expires=FAR_FUTURE)
    team.hits.filter(state=Hit.State.OPEN).update(expires_at=FAR_FUTURE)
    run_pending(slow=False)
    released = release([Project.objects.get(name="multi-label")], Path(SCRATCH.name, "release"))
    credentials["multi_label_pseudonyms"] = sorted(released.summaries[0].settler.standings)
    CLI("check")
    get_new_path("study-credentials.json").write_text(json.dumps(credentials, indent=2) + "\n")
    CLI("backup", get_new_path("study-backup.zip"))
    with closing(sqlite3.connect(settings.HOME / "crowdgold.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [f"{SCRATCH.name}/copy"])
    get_new_path("study.sqlite3.gz").write_bytes(gzip.compress(Path(SCRATCH.name, "copy").read_bytes(), mtime=0))
    with Postgres() as server:
        Installation(Path(SCRATCH.name, "postgresql"), server.url)("restore", OUTPUT_DIRECTORY / "study-backup.zip")
        command = [
            Path(server.pg_ctl).resolve().with_name("pg_dump"),
            "--no-owner",
            "--rows-per-insert=999",
            server.url,
        ]
        lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines(keepends=True)
    # psql's own commands, and settings that only some versions of PostgreSQL have, are left out.
    statements = b"".join(line for line in lines if not line.startswith((b"\\", b"SET ", b"--")))
    get_new_path("study.postgresql.gz").write_bytes(gzip.compress(statements, mtime=0))


def make_jobs():
    """One unfinished job of each name. Every second one has failed."""
    lead = make_user("lead", "admin")
    table = "text\tlabel\n" + "".join(f"{text}\t{get_true_label(text)}\n" for text in TEXTS)
    votes = "item,text,worker,label\n" + "".join(f"{text},{text},{who},joy\n" for text in TEXTS[:3] for who in "ab")

    def create_upload(name="texts.tsv", text=table):
        return SimpleUploadedFile(name, text.encode())

    finished, growing = (create_stocked_project(name, TEXTS, lead) for name in ("finished", "growing"))
    for n in range(3):
        run_worker(finished, f"voter {n}")
        run_worker(growing, f"grower {n}")
    running.run_job(start_on_files(lead, create_upload(), name="earlier model", quick=True).pk)
    pilot = run_pilot("pilot", create_text_corpus("piloted", TEXTS[:9], lead), lead, size=4)
    demo = create_demo(lead)[1]
    run_pending(slow=False)
    uncut = create_text_corpus("uncut", TEXTS[:3], lead)
    start_import("imported", incoming.receive(lead, [create_upload()], None), Options(), lead)
    start_split(uncut, lead)
    start_stocking(create_project("unstocked", uncut, SCHEME, "sentence", lead), lead)
    start_pilot(lead, name="undrawn", corpus=uncut, schemes=[SCHEME], annotators=["C", "D"], size=3)
    start_main_job(pilot, 1, "main job", lead)
    start_taking_gold(create_project("clauses", finished.corpus, SCHEME, "clause", lead), finished, lead)
    start_growing(growing, 6, lead)
    start_importing(lead, "votes", "table", [create_upload("votes.csv", votes)])
    start_release(finished, [], 1, lead)
    start_export(finished, "jsonl", lead)
    start_plan(finished, Guesses(workers=5), lead)
    enqueue(run_demo_crowd, title="A simulated crowd finishes the demo", user=lead, project_id=demo.pk)
    start_predicting(TrainedModel.objects.get(), lead, create_upload())
    start_on_project(finished, lead, name="project model", quick=True)
    start_on_files(lead, create_upload(), name="file model", quick=True)
    waiting_jobs = list(Job.objects.filter(state=Job.State.WAITING).order_by("pk"))
    registry.load()
    assert sorted(job.name for job in waiting_jobs) == sorted(registry.JOBS)
    for job in waiting_jobs[::2]:
        Job.objects.filter(pk=job.pk).update(crashes=running.MOST_CRASHES)
        running.run_job(job.pk)
    credentials = {"api_token": tokens.create_token(lead, "script")}
    get_new_path("jobs-credentials.json").write_text(json.dumps(credentials, indent=2) + "\n")
    CLI("backup", get_new_path("jobs-backup.zip"))
    run_pending()
    assert not Job.objects.filter(pk__in=[job.pk for job in waiting_jobs[1::2]]).exclude(state=Job.State.DONE)


def create_adaptive_project():
    """It has the classifier's prior, and a worker whom only the last answers taint."""
    texts = [template.format(f"{noun} {n}") for n in range(3) for noun in NOUNS for template in TEMPLATES]
    rules = {"policy": "adaptive", "classifier_prior": True, "audit_percent": 20}
    project = create_stocked_project("adaptive", texts, gold_count=45, **rules)
    item_ids = [example.item_id for example in examples(project)]
    store_priors(project, item_ids, [[0.25] * 4] * len(item_ids))
    turning = run_worker(project, "turning", hits=14)
    run_worker(project, None, lambda text: "anger", user=turning.user)
    assert turning.worker.tainted
    rng = Random(1)
    for n in range(3):
        run_worker(project, f"adaptive {n}", lambda text: get_true_label(text) if rng.random() < 0.95 else "anger")
    return project


def make_release():
    lead = make_user("lead", "admin")
    aggregations = ("acc2", "majority", "trust", "model")
    projects = [create_single_label_project(name, lead, aggregation=name) for name in aggregations]
    projects += [create_multi_label_project(f"multi-{name}", aggregation=name) for name in aggregations]
    Gold.objects.filter(item__text="Prize 0 was lovely.", project__name="majority").update(retired=True)
    projects[2].workers.filter(name="trust 0").update(reported_trust=0.61)
    projects.append(create_clause_project("clauses", projects[0], most=6))
    for n in range(3):
        run_worker(projects[-1], f"clauses {n}", hits=2 + n)
    projects.append(create_adaptive_project())
    spans = create_demo(lead)[1]
    CLI("simulate", spans.name, "--truth", MARKED_SENTENCES, *["--workers", "3", "--accuracy", "0.9", "--seed", "1"])
    # A question that is added after gold was answered: grading rule 1 counts it against the old answers.
    question = Layer("tone", attributes=(Attribute("tone", (Value("plain"), Value("ironic")), required=False),))
    revise_scheme(spans, replace(spans.scheme, layers=(*spans.scheme.layers, question)), lead)
    path = get_new_path("release.zip")
    release([*projects, spans], path)
    CLI("verify", path)


def make_names():
    """The JSON Schema of each stored structure, and every audit action in the source."""
    stored_types = {
        "answer": Answer,
        "scheme": Scheme,
        "backup manifest": layout.Manifest,
        "upload manifest": incoming.Manifest,
        "import report": Report,
        "gold version": Version,
        "model header": Header,
        "release manifest": record.Manifest,
        "release rules": record.Rules,
        "release worker": record.Worker,
        "release item": record.Item,
    }
    source = "".join(path.read_text() for path in Path().rglob("*.py") if "tests" not in path.parts)
    actions = re.findall(r'(?:audit.record|_decide|_new_link)\([^"]*"([a-z]+\.[a-z_-]+)"', source)
    schemas = {name: msgspec.json.schema(stored_type) for name, stored_type in stored_types.items()}
    names = {"audit_actions": sorted(set(actions)), "schemas": schemas}
    get_new_path("names.json").write_text(json.dumps(names) + "\n")


if __name__ == "__main__":
    {"study": make_study, "jobs": make_jobs, "release": make_release, "names": make_names}[sys.argv[1]]()
