import os

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile

from corpus.models import Corpus, Document
from corpus.services import staged_uploads
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.execution import run_job
from crowdgold_core.jobs.services.queue import run_pending_tasks
from tests.helpers.environment import make_user


@pytest.fixture
def client(client, lead):
    client.force_login(lead)
    return client


def upload_file(client, content, url="/corpora/upload/", name="texts.csv", **extra_fields):
    return client.post(url, {"files": SimpleUploadedFile(name, content.encode()), **extra_fields}).url


def test_import_is_idempotent_for_double_submit_and_job_rerun(client):
    preview = upload_file(client, "text\nOne\nTwo\n")
    for _ in range(2):
        client.post(preview, {"name": "Mine", "language": "en", "import": ""})
    run_pending_tasks()
    first = Job.objects.earliest("pk")
    Job.objects.filter(pk=first.pk).update(state="running")
    run_job(first.pk)
    assert [job.state for job in Job.objects.all()] == ["done", "done"]
    assert Document.objects.count() == 2
    assert not list((settings.FILES / "incoming").iterdir())


def test_upload_appends_to_corpus_and_serves_unmatched_clauses(client, lead):
    corpus = create_corpus("Mine", "it", lead)
    clauses = SimpleUploadedFile("clauses.csv", b"sentence_id,text\n1,Piove\n1,=nevica\n")
    client.post(
        upload_file(client, "id,text\n1,Piove\n", f"/corpora/upload/?corpus={corpus.pk}", clauses=clauses),
        {"import": ""},
    )
    run_pending_tasks()
    assert "Left out 1 clause" in client.get(f"/corpora/{corpus.pk}/").text
    unmatched_response = client.get(f"/corpora/{corpus.pk}/imports/{corpus.uploads.get().pk}/misfits.csv")
    assert unmatched_response.text.splitlines()[1] == '"3","1","\'=nevica","its words are not in that sentence"'


def test_upload_rejects_existing_name_for_new_corpus(client, lead):
    create_corpus("texts", owner=lead)
    preview = upload_file(client, "text\nOne\n")
    assert 'value="texts 2"' in client.get(preview).text
    assert "already" in client.post(preview, {"name": "texts", "import": ""}).text
    assert "not a language code" in client.post(preview, {"language": "English", "import": ""}).text
    assert not Job.objects.exists()


def test_corpus_pages_escape_html(client):
    tag = "<img src=x>"
    preview = upload_file(client, f"id,text,genre,{tag}\n" + f"{tag},{tag},{tag},{tag}\n" * 2, name=f"{tag}.csv")
    pages = [client.get(preview)]
    client.post(preview, {"name": tag, "import": ""})
    run_pending_tasks()
    corpus = Corpus.objects.get()
    pages += [client.get(f"/corpora/{url}", {"q": tag}) for url in ("", f"{corpus.pk}/", f"{corpus.pk}/clauses/")]
    assert all("&lt;img src=x&gt;" in page.text and tag not in page.text for page in pages)


def test_corpus_access_is_limited_to_owner_and_admin(client, lead, admin):
    corpus = create_corpus("Private", owner=lead)
    sentence = add_texts(corpus, [("", "Secret", "", {})]).documents.get().segments.get()
    preview = upload_file(client, "text\nSecret\n")
    client.force_login(make_user("other"))
    assert "Private" not in client.get("/corpora/").text + client.get("/api/corpora/").text
    assert "Secret" not in client.get(preview).text
    page, api = f"/corpora/{corpus.pk}/", f"/api/corpora/{corpus.pk}/"
    responses = [
        *map(client.get, [page, f"{page}clauses/", f"/corpora/upload/?corpus={corpus.pk}", api]),
        *map(client.get, [f"{api}documents/", f"{api}sentences/"]),
        *map(client.post, [f"{page}delete/", f"{page}clauses/cut/", f"{api}imports/", f"{api}clauses/"]),
        client.put(f"{api}sentences/{sentence.pk}/clauses/"),
        client.delete(api),
    ]
    assert {response.status_code for response in responses} == {404}
    client.force_login(make_user("worker", "annotator"))
    assert {client.get(url).status_code for url in ("/corpora/", "/corpora/upload/", "/api/corpora/")} == {403}
    client.force_login(admin)
    assert "Secret" in client.get(page).text
    assert "Deleted Private" in client.post(f"{page}delete/", follow=True).text


def test_cleanup_deletes_stale_upload_without_pending_job(client):
    upload_file(client, "text\nAbandoned\n")
    client.post(upload_file(client, "text\nWaiting\n"), {"import": ""})
    for directory in (settings.FILES / "incoming").iterdir():
        os.utime(directory, (0, 0))
    staged_uploads.delete_expired_staged_uploads()
    assert [path.read_text() for path in settings.FILES.glob("incoming/*/0")] == ["text\nWaiting\n"]


def test_corpus_api_creates_imports_corrects_and_deletes(client):
    create_response = client.post("/api/corpora/", {"name": "Mine", "language": "it"}, "application/json")
    assert client.post("/api/corpora/", {"name": "Mine"}, "application/json").status_code == 400
    api = f"/api/corpora/{create_response.json()['id']}/"
    file = SimpleUploadedFile("a.csv", b"n;frase;voto\n007;Dico che piove;5\n8;Bene;4\n")
    job = client.post(f"{api}imports/", {"files": file, "id_column": "n", "text_column": "frase"}).json()
    run_pending_tasks()
    assert client.get(job["url"]).json()["result"]["summary"] == "Imported 2 sentences."

    first = client.get(f"{api}documents/?size=1").json()
    assert (first["results"][0]["external_id"], first["results"][0]["columns"]) == ("007", {"voto": "5"})
    assert client.get(first["next"]).json()["results"][0]["text"] == "Bene"

    (sentence,) = client.get(f"{api}sentences/?q=PIOVE").json()["results"]
    url = f"{api}sentences/{sentence['id']}/clauses/"
    assert client.put(url, {"clauses": [[[0]]]}, "application/json").status_code == 400
    split = client.put(url, {"clauses": [[[5, 14]], [[0, 4]]]}, "application/json").json()
    assert [clause["ranges"] for clause in split["clauses"]] == [[[0, 4]], [[5, 14]]]
    assert client.get(api).json()["clause_count"] == 2

    job = client.post(f"{api}clauses/").json()
    run_pending_tasks()
    assert "only in English" in client.get(job["url"]).json()["error"]
    assert client.delete(api).status_code == 204
    assert client.get(api).status_code == 404
