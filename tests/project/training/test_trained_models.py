import csv
import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.template.loader import render_to_string
from django.urls import reverse
from msgspec.structs import replace

import classifier
from annotation.services.projects import create_items, create_project
from classifier.dataset_reader import read_dataset
from classifier.inference_server import InferenceRequest
from corpus.services.clauses import split_corpus
from crowdgold.apps.exports.services.exports.writer import EXPORT_FORMATS, export_project
from crowdgold.apps.training.models import TrainedModel
from crowdgold.apps.training.selectors.datasets import load_project_dataset
from crowdgold.apps.training.services import inference_client
from crowdgold.apps.training.services.model_store import delete_orphaned_model_files
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import JOB_FUNCTIONS
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.progress import ignore_progress
from crowdgold_core.schemes.answers import normalize_label
from quality.services.adjudication.adjudications import adjudicate_item
from quality.services.adjudication.review_flags import get_flagged_item_ids
from tests.factories.classifier_corpora import generate_sentences, get_keyword_label
from tests.factories.projects import SCHEME, Annotator, make_project
from tests.helpers.environment import make_user

TEXTS = [text for text, *_ in generate_sentences(100)]
MISLABELLED_TEXT = TEXTS[1]  # its true label is fear


@pytest.fixture
def client(client, lead):
    client.force_login(lead)
    return client


@pytest.fixture
def project(lead):
    project = make_project(texts=TEXTS, lead=lead, judgments=2)
    for _ in range(2):
        Annotator(project).work(lambda text: "joy" if text == MISLABELLED_TEXT else get_keyword_label(text))
    return project


@pytest.fixture
def model(client, project):
    client.post(reverse("project-models", args=[project.pk]))
    run_pending_tasks()
    return TrainedModel.objects.get()


@pytest.fixture(scope="module")
def resident():
    yield inference_client.INFERENCE_CLIENT
    inference_client.INFERENCE_CLIENT.stop_server()


def run_requested_job(client, response):
    assert response.status_code == 202, response.content
    run_pending_tasks()
    return client.get(response.json()["url"]).json()


def create_clause_project(project, lead):
    split_corpus(project.corpus)
    project.corpus.refresh_from_db()
    clauses = create_project("clauses", project.corpus, SCHEME, "clause", lead, judgments=2)
    create_items(clauses)
    return clauses


def build_upload(path):
    return SimpleUploadedFile(path.name, path.read_bytes())


def test_training_on_project_creates_model_page_and_file(client, project, model, tmp_path):
    job = Job.objects.get(pk=model.job_id)
    assert JOB_FUNCTIONS[job.name](job, **job.arguments) == job.result and TrainedModel.objects.count() == 1
    page = client.get(job.result["url"]).content.decode()
    assert all(
        part in page for part in ("What it confuses", "Would more annotation help?", "F1, headline", MISLABELLED_TEXT)
    )
    assert model.name in client.get(reverse("models")).content.decode()
    (tmp_path / "m.model").write_bytes(client.get(reverse("model-file", args=[model.pk])).getvalue())
    assert classifier.predict(tmp_path / "m.model", "He was livid.")[0].label == "anger"
    label_error = client.get(reverse("api-model-doubts", args=[model.pk])).json()["results"][0]
    assert (label_error["item"], label_error["label"], label_error["predicted"]) == (
        project.items.get(text=MISLABELLED_TEXT).pk,
        "joy",
        "fear",
    )


def test_model_page_preselects_nothing_and_warns_under_the_baseline(client, model):
    response = client.get(reverse("model", args=[model.pk]))
    assert 'name="doubt"' in response.text and " checked" not in response.text and "Select none" in response.text
    assert "no better than guessing" not in response.text
    report = replace(response.context["report"], commonest_label_accuracy=1.0)
    assert "no better than guessing" in render_to_string("classifier/scores.html", {"report": report})


def test_suspected_label_error_is_queued_and_shows_adjudication(client, project, model, lead):
    label_error, page = model.doubts.earliest("pk"), reverse("model", args=[model.pk])
    response = client.post(reverse("model-adjudicate", args=[model.pk]), {"doubt": [label_error.pk, "nonsense"]})
    assert response.url == reverse("project-adjudicate", args=[project.pk])
    assert get_flagged_item_ids(project, [label_error.item_id]) == {label_error.item_id}
    assert ">waiting<" in client.get(page).content.decode()
    url = reverse("api-model-adjudicate", args=[model.pk])
    assert client.post(url, {"doubts": [label_error.pk]}).json() == {"sent": 0}
    assert client.post(url, {"doubts": [label_error.pk + 100]}).status_code == 400
    adjudicate_item(project, label_error.item_id, [{"layer": "emotion", "attributes": {"label": "fear"}}], lead)
    assert "adjudicated fear" in client.get(page).content.decode()


def test_training_combines_sentence_and_clause_projects(client, project, lead):
    clauses = create_clause_project(project, lead)
    url = reverse("api-project-models", args=[project.pk])
    job = run_requested_job(client, client.post(url, {"partner": clauses.pk}))
    assert "no item of 'clauses' has an agreed label" in job["error"]
    for _ in range(2):
        Annotator(clauses).work(get_keyword_label)
    job = run_requested_job(client, client.post(url, {"partner": clauses.pk}))
    card = client.get(reverse("api-model", args=[job["result"]["model"]])).json()["card"]
    assert {level: sum(report["sizes"].values()) for level, report in card["levels"].items()} == {
        "sentence": 100,
        "clause": 200,
    }
    assert "test clauses" in client.get(job["result"]["url"], {"level": "clause"}).content.decode()
    assert client.post(url, {"partner": make_project(lead=lead).pk}).status_code == 400


def test_read_dataset_of_each_export_matches_project_dataset(project, lead, tmp_path):
    def summarize_dataset(dataset):
        return {
            level: sorted((entry.passage, normalize_label(entry.label), entry.genre) for entry in examples)
            for level, examples in dataset.examples.items()
        }

    clauses = create_clause_project(project, lead)
    for _ in range(2):
        Annotator(clauses).work(get_keyword_label)
    expected = summarize_dataset(load_project_dataset([project, clauses], ignore_progress))
    for names in (("sbhm", "cbhm"), ("csv", "parquet"), ("xlsx", "jsonl"), ("parquet", "xlsx"), ("jsonl", "csv")):
        paths = [tmp_path / f"{n}{EXPORT_FORMATS[name].suffix}" for n, name in enumerate(names)]
        for source, name, path in zip((project, clauses), names, paths, strict=True):
            export_project(source, name, path)
        assert summarize_dataset(read_dataset(*paths)) == expected, names
        assert summarize_dataset(read_dataset(paths[1])) == {"clause": expected["clause"]}, names


def test_model_api_trains_and_predicts_on_uploads(client, corpus_files, resident):
    files = dict(zip(("sentences", "clauses"), map(build_upload, corpus_files), strict=True))
    model_id = run_requested_job(client, client.post(reverse("api-models"), files))["result"]["model"]
    file = SimpleUploadedFile("new.csv", "n;words\n1;Zoë was happy\n2;Al was afraid\n".encode("cp1252"))
    job = run_requested_job(
        client, client.post(reverse("api-model-predict-file", args=[model_id]), {"file": file, "text_column": "words"})
    )
    rows = list(csv.reader(io.StringIO(client.get(job["file"]).getvalue().decode())))
    assert [row[:2] for row in rows] == [["text", "label"], ["Zoë was happy", "joy"], ["Al was afraid", "fear"]]

    def post_json(name, **body):
        return client.post(reverse(name, args=[model_id]), body, content_type="application/json")

    assert [entry["label"] for entry in post_json("api-model-predict", texts=["Al was angry", ""]).json()] == [
        "anger",
        "",
    ]
    (sentence,) = post_json("api-model-annotate", text="😀 Al was happy when the bell rang.").json()
    assert [(entry["ranges"], entry["label"]) for entry in sentence["clauses"]] == [
        ([[0, 14]], "joy"),
        ([[15, 34]], "no-emotion"),
    ]
    assert post_json("api-model-predict", texts=["x"] * 101).status_code == 400
    TrainedModel.objects.get().path.write_bytes(b"broken")
    assert "is damaged" in post_json("api-model-predict", texts=["x"]).json()["detail"]


def test_inference_server_restarts_and_isolates_concurrent_requests(resident, model_path):
    def predict_label(text):
        return resident.request_predictions(InferenceRequest(str(model_path), [text]))[0]["label"]

    assert predict_label("He was happy") == "joy"
    resident._process.kill()
    with ThreadPoolExecutor(inference_client.MAX_CONCURRENT_REQUESTS) as pool:
        assert (
            list(pool.map(predict_label, ["He was happy", "He was afraid", "He was livid"] * 4))
            == ["joy", "fear", "anger"] * 4
        )


def test_training_job_fails_with_reason_on_insufficient_data(client):
    file = SimpleUploadedFile("few.csv", b"text,label\nthe one,joy\nthe two,fear\n")
    assert (
        "Too little data" in run_requested_job(client, client.post(reverse("api-models"), {"sentences": file}))["error"]
    )


def test_model_access_is_limited_to_project_leads(client, model):
    names = [
        "model",
        "model-file",
        "model-delete",
        "api-model",
        "api-model-file",
        "api-model-doubts",
        "api-model-predict",
    ]
    for role, status in (("lead", 404), ("annotator", 403)):
        client.force_login(make_user(f"another {role}", role))
        assert {client.post(reverse(name, args=[model.pk])).status_code for name in names} == {status}
    client.force_login(make_user("third"))
    assert client.get(reverse("api-models")).json()["results"] == []


def test_model_deletion_and_cleanup_remove_files(client, model):
    orphan = model.path.with_name("0.model")
    orphan.touch()
    for path in (orphan, model.path):
        os.utime(path, (0, 0))
    delete_orphaned_model_files()
    assert model.path.exists() and not orphan.exists()
    client.post(reverse("model-delete", args=[model.pk]))
    assert not model.path.exists() and not TrainedModel.objects.exists()


def test_web_process_imports_no_machine_learning_library():
    program = (
        "import sys, django; django.setup(); import crowdgold.urls, crowdgold_core.jobs.registry;"
        " crowdgold_core.jobs.registry.import_task_modules();"
        "print({'sklearn', 'torch', 'spacy', 'transformers'} & set(sys.modules))"
    )
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "crowdgold.settings"}
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env=environment) == "set()\n"
