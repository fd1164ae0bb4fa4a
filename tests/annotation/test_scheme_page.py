import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from crowdgold_core.formats.scheme_files import read_scheme
from crowdgold_core.schemes.loading import load_scheme, serialize_scheme
from tests.factories.projects import SCHEME, make_project


@pytest.fixture
def project(lead, client):
    client.force_login(lead)
    return make_project(2, lead=lead)


def save_scheme(client, project, scheme, version=1):
    return client.post(f"/projects/{project.pk}/scheme/", {"scheme": json.dumps(scheme), "version": version})


def upload_scheme_file(client, project, name, content):
    return client.post(f"/projects/{project.pk}/scheme/", {"file": SimpleUploadedFile(name, content)})


def test_scheme_save_rejects_stale_version(client, project):
    save_scheme(client, project, serialize_scheme(SCHEME) | {"guidelines": "First"})
    second = serialize_scheme(SCHEME) | {"guidelines": "Second"}
    response = save_scheme(client, project, second)
    assert (response.status_code, response.context["draft"]) == (400, second)
    assert "Version 2 was saved while you were editing" in response.text
    save_scheme(client, project, second, version=2)
    assert [version.scheme.guidelines for version in project.scheme_versions.order_by("number")][1:] == [
        "First",
        "Second",
    ]


def test_scheme_upload_loads_labels_keeps_guidelines_and_saves_nothing(client, project):
    draft = upload_scheme_file(client, project, "mine.csv", b"label,definition\nup,Good\ndown,Bad\n").context["draft"]
    assert draft["guidelines"] == SCHEME.guidelines
    assert [value["name"] for value in draft["layers"][0]["attributes"][0]["values"]] == ["up", "down"]
    assert project.scheme_versions.count() == 1


def test_scheme_page_rejects_invalid_input_with_message(client, project):
    assert "mine.toml: " in upload_scheme_file(client, project, "mine.toml", b"name = ").context["problem"]
    assert save_scheme(client, project, [1]).status_code == 400
    preview = client.post(f"/projects/{project.pk}/scheme/preview/", {"name": "a", "layers": []}, "application/json")
    assert preview.json() == {"detail": "A scheme needs at least one layer."}


def test_scheme_versions_can_be_viewed_and_downloaded(client, project, tmp_path):
    sentiml = load_scheme("sentiml")
    save_scheme(client, project, serialize_scheme(sentiml))
    base_url = f"/projects/{project.pk}/scheme"
    assert client.get(f"{base_url}/1/").context["draft"] == serialize_scheme(SCHEME)
    (tmp_path / "a.json").write_bytes(client.get(f"{base_url}/1/download/").content)
    (tmp_path / "a.dtd").write_bytes(client.get(f"{base_url}/2/download/?format=mae").content)
    assert read_scheme(tmp_path / "a.json") == SCHEME
    assert read_scheme(tmp_path / "a.dtd").layer.keys() == sentiml.layer.keys()
    assert client.get(f"{base_url}/3/").status_code == 404
