import csv
import io
import json
import tracemalloc
import zipfile
from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.models import Judgment, Project
from corpus.models import Corpus
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold.apps.imports.services import judgments
from crowdgold.apps.imports.services.projects import import_annotations
from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.readers import read_imported_dataset
from crowdgold_core.formats.tables import read_table
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.schemes.loading import load_scheme
from quality.selectors.outcomes import OutcomeCalculator
from tests.core.formats.test_mae import SAMPLE_DIRECTORIES, write_mae_file
from tests.factories.projects import Annotator, assert_consistent, build_text, make_project
from tests.helpers.environment import get_shared_path, make_user
from tests.helpers.standoff import parse_brat_content, parse_mae_content

pytestmark = pytest.mark.django_db(transaction=True)
VOTES_CSV = "item,worker,label,text\n1,ana,joy,Hooray\n1,bo,Joy,Hooray\n2,ana,fear,Run\n2,bo,anger,Run\n"
CUE_TEMPLATE = '<CUE id="C0" spans="2~6" text="fair" tone="{}" />'


def import_and_check(name, path, format_name, **options):
    result = import_annotations(name, [path], format_name, **options)
    assert_consistent(result.project)
    return result


def write_votes_table(directory, content=VOTES_CSV):
    (path := directory / "votes.csv").write_text(content)
    return path


def get_states_and_labels(project):
    return list(project.results.order_by("item").values_list("state", "label"))


def build_zip(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("directory", SAMPLE_DIRECTORIES)
def test_mae_import_and_export_round_trip(tmp_path, directory):
    directory = get_shared_path(f"data/mae/{directory}")
    export_project(import_and_check("task", directory, "mae").project, "mae", tmp_path / "out")
    exported_paths = [path for path in (tmp_path / "out").glob("*/*.xml") if path.parent.name != "goldstandard"]
    originals = [parse_mae_content(path.read_bytes()) for path in directory.glob("*.xml")]
    assert len(exported_paths) == len(originals)
    for path in exported_paths:
        originals.remove(parse_mae_content(path.read_bytes()))
    reimported = import_and_check("again", tmp_path / "out", "mae")
    assert reimported.stored.judgments == len(exported_paths)


def test_brat_import_and_export_round_trip(tmp_path):
    directory = get_shared_path("data/brat")
    export_project(import_and_check("news", directory, "brat").project, "brat", tmp_path / "out")
    for owner in ("annotator", "goldstandard"):
        for original in directory.glob("*.ann"):
            copy = tmp_path / "out" / owner / original.name
            assert parse_brat_content(copy.read_text(encoding="utf-8")) == parse_brat_content(
                original.read_text(encoding="utf-8")
            )
            assert copy.with_suffix(".txt").read_bytes() == original.with_suffix(".txt").read_bytes()


def test_import_aggregates_annotators_and_gold_standard_resolves_tie(tmp_path):
    tones = {"a_ana": "good", "a_bo": "good", "a_cy": "bad", "b_ana": "good", "b_bo": "bad", "c_ana": "good"}
    for name, tone in tones.items():
        write_mae_file(tmp_path, CUE_TEMPLATE.format(tone), f"A fair deal {name[0]}", f"{name}.xml")
    project = import_and_check("deals", tmp_path, "mae").project
    assert [state for state, _ in get_states_and_labels(project)] == ["decided", "split", "pending"]

    write_mae_file(tmp_path, CUE_TEMPLATE.format("bad"), "A fair deal b", "b_goldstandard.xml")
    assert str(import_and_check("deals", tmp_path, "mae")).endswith("1 adjudicated answer. 6 more were there already.")
    outcomes = [
        (item_outcome.outcome.how, item_outcome.outcome.answer[0].attributes)
        for item_outcome in list(OutcomeCalculator(project).iterate_outcomes())[:2]
    ]
    assert outcomes == [("agreed", {"tone": "good"}), ("adjudicated", {"tone": "bad"})]


def test_crowdflower_import_reproduces_aggregated_report(tmp_path):
    directory = get_shared_path("data/exports/crowdflower")
    project = import_and_check("newsgroups", directory / "f505945_with_untrusted.csv", "crowdflower").project
    export_project(project, "csv", tmp_path / "gold.csv", undecided_path=tmp_path / "apart.csv")
    exported_rows = {}
    for name in ("gold.csv", "apart.csv"):
        with (tmp_path / name).open(encoding="utf-8", newline="") as file:
            exported_rows |= {row["id"]: row for row in csv.DictReader(file)}
    with (directory / "a505945.csv").open(encoding="utf-8", newline="") as file:
        expected_rows = list(csv.DictReader(file))
    assert len(exported_rows) == len(expected_rows) == 1200
    assert [row["_unit_id"] for row in expected_rows if exported_rows[row["_unit_id"]]["top"] != row["category"]] == []
    for row in expected_rows:
        exported_row = exported_rows[row["_unit_id"]]
        assert float(exported_row["top_confidence"]) == pytest.approx(float(row["category:confidence"]), abs=0.0002)
        if exported_row.get("label") == row["category"]:
            assert float(exported_row["confidence"]) == pytest.approx(float(row["category:confidence"]), abs=0.0002)

    assert project.gold.count() == 197
    assert project.judgment_set.filter(worker__tainted=True).count() == 661
    first = project.judgment_set.get(worker__name="10000001", item__document__external_id="498727410")
    assert (first.worker.trust, first.credit, first.label) == (0.6, 0, "talk_politics_mideast")
    assert first.started_at == datetime(2014, 7, 9, 21, 0, 51, tzinfo=UTC)
    assert first.submitted_at == datetime(2014, 7, 9, 21, 9, 49, tzinfo=UTC)


@pytest.mark.parametrize(
    ("path", "format_name", "decided"),
    [
        ("label-studio/choices.json", "label-studio", 100),
        ("label-studio/spans_relations.json", "label-studio", 100),
        ("doccano/spans_label_key.jsonl", "doccano", 20),
    ],
)
def test_import_with_single_annotator_decides_every_item(tmp_path, path, format_name, decided):
    project = import_and_check("mine", get_shared_path(f"data/exports/{path}"), format_name).project
    assert export_project(project, "parquet", tmp_path / "out.parquet").rows == decided


def test_table_import_infers_labels_and_distinguishes_signs(tmp_path):
    project = import_and_check("votes", write_votes_table(tmp_path), "table").project
    assert (project.scheme.labels, project.judgments) == (("anger", "fear", "joy"), 2)
    assert get_states_and_labels(project) == [("decided", "joy"), ("split", "")]
    signs = import_and_check(
        "signs", write_votes_table(tmp_path, "item,worker,label\na,x,-1\na,y,1\n"), "table"
    ).project
    assert (signs.scheme.labels, get_states_and_labels(signs)) == (("-1", "1"), [("split", "")])


def test_table_import_groups_item_rows_across_files(tmp_path):
    header = "item,worker,label,text,source,seconds\n"
    (tmp_path / "a.csv").write_text(header + "z,bo,joy,,web,3\ny,ana,fear,Run,book,4\nz,bo,fear,Hooray,web,3\n")
    (tmp_path / "b.csv").write_text(header + "y,bo,fear,Run,book,4\nz,ana,joy,,web,9\n")
    result = import_and_check("votes", tmp_path, "table")
    documents = result.project.corpus.documents.order_by("pk").values_list("external_id", "text", "columns")
    assert list(documents) == [("z", "Hooray", {"source": "web"}), ("y", "Run", {"source": "book"})]
    stored_judgments = result.project.judgment_set.order_by("pk").values_list("worker__name", "label")
    assert list(stored_judgments) == [("bo", "joy"), ("ana", "joy"), ("ana", "fear"), ("bo", "fear")]
    assert result.notes == ["Left out 1 row because the same worker had already judged the item."]
    (tmp_path / "c.csv").write_text(header + "x,cy,joy,New,web,1\ny,cy,fear,Walk,book,4\n")
    with pytest.raises(UserError, match=r"c\.csv, line 3: item y has another text than in a\.csv, line 3"):
        import_and_check("votes", tmp_path, "table")


def test_table_import_matches_by_id_before_duplicate_text(tmp_path):
    header = "item,worker,label,text\n"
    project = import_and_check(
        "votes", write_votes_table(tmp_path, header + "a,ana,joy,Hi\nb,ana,joy,Hi\n"), "table"
    ).project
    import_and_check("votes", write_votes_table(tmp_path, header + "x,bo,joy,Hi\na,cy,joy,Hi\ny,di,joy,Hi\n"), "table")
    stored_judgments = project.judgment_set.exclude(worker__name="ana").values_list(
        "worker__name", "item__document__external_id"
    )
    assert dict(stored_judgments) == {"bo": "b", "cy": "a", "di": "y"}


def test_table_import_uses_bounded_memory(tmp_path):
    def measure_peak_memory(items):
        rows = (f"{n},{name},joy,Text {n}\n" for name in ("ana", "bo") for n in range(items))
        path = write_votes_table(tmp_path, "item,worker,label,text\n" + "".join(rows))
        tracemalloc.start()
        try:
            assert sum(len(text.judgments) for text in read_imported_dataset([path], "table", None).texts) == 2 * items
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    measure_peak_memory(1)  # loads the readers
    assert measure_peak_memory(8_000) < 2_500_000


def test_reimport_versions_changed_answer_and_skips_existing(tmp_path):
    project = import_and_check("votes", write_votes_table(tmp_path), "table").project
    stored = import_and_check(
        "votes", write_votes_table(tmp_path, VOTES_CSV.replace("anger", "fear") + "3,bo,joy,New\n"), "table"
    ).stored
    assert (stored.judgments, stored.revised, stored.known) == (2, 1, 3)
    assert get_states_and_labels(project) == [("decided", "joy"), ("decided", "fear"), ("pending", "")]
    assert project.judgment_set.get(superseded=True).label == "anger"


def test_import_into_existing_project_creates_separate_workers(tmp_path):
    project = make_project(2, judgments=2)
    Annotator(project, "ana").work()
    import_and_check(
        project.name,
        write_votes_table(tmp_path, f"item,worker,label\ns0,ana,{build_text('item', 0).split()[-1]}\n"),
        "table",
    )
    assert sorted(project.workers.values_list("name", "judgment_count")) == [("ana", 2), ("ana (imported)", 1)]
    assert [state for state, _ in get_states_and_labels(project)] == ["decided", "pending"]
    with pytest.raises(UserError, match=r"votes\.csv, line 2: .* has no item 's9'"):
        import_and_check(project.name, write_votes_table(tmp_path, "item,worker,label\ns9,ana,joy\n"), "table")


def test_import_of_exported_judgments_preserves_taint(tmp_path):
    project = make_project(8, gold=10)
    for _ in range(3):
        Annotator(project).work()
    Annotator(project).work(lambda text: "joy")
    export_project(project, "judgments", tmp_path / "judgments.csv")
    copy = import_and_check("copy", tmp_path / "judgments.csv", "table", scheme=project.scheme).project
    decided = [("decided", build_text("item", n).split()[-1]) for n in range(8)]
    assert get_states_and_labels(copy) == decided


def test_import_of_invalid_file_stores_nothing(tmp_path):
    with pytest.raises(UserError, match=r"votes\.csv, line 6: 'glee' is not one of the labels"):
        import_and_check(
            "votes", write_votes_table(tmp_path, VOTES_CSV + "3,bo,glee,Ha\n"), "table", scheme=load_scheme("ekman6")
        )
    assert not Project.objects.exists() and not Corpus.objects.exists()


@pytest.mark.parametrize("existing", [False, True])
def test_import_rolls_back_on_storage_failure(tmp_path, monkeypatch, existing):
    if existing:
        import_and_check("votes", write_votes_table(tmp_path), "table")
    before = Project.objects.count(), Corpus.objects.filter(deleting=False).count(), Judgment.objects.count()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(judgments, "_update_worker_trust", lambda *_: 1 / 0)
        import_annotations("votes", [write_votes_table(tmp_path, VOTES_CSV + "2,cy,fear,Run\n")], "table")
    assert (Project.objects.count(), Corpus.objects.filter(deleting=False).count(), Judgment.objects.count()) == before
    assert get_states_and_labels(import_and_check("votes", tmp_path / "votes.csv", "table").project)[1] == (
        "decided",
        "fear",
    )


def test_zip_import_prevents_path_traversal_and_enforces_size_limit(tmp_path, monkeypatch):
    content = write_mae_file(tmp_path, CUE_TEMPLATE.format("good")).read_bytes()
    (inner := tmp_path / "a" / "b").mkdir(parents=True)
    (path := inner / "work.zip").write_bytes(build_zip({"../../ana/x.xml": content, "bo\\x.xml": content}))
    assert import_and_check("zip", path, "mae").stored.annotators == 2
    assert not (tmp_path / "ana").exists()
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(UserError, match=r"work\.zip unpacks to more than"):
        import_and_check("zip", path, "mae")
    path.write_bytes(b"PK not a zip")
    with pytest.raises(UserError, match="cannot be unpacked"):
        import_and_check("zip", path, "mae")


@pytest.mark.parametrize("url", ["import-annotations", "api-annotation-imports"])
def test_upload_creates_project_owned_by_lead(client, lead, url):
    def upload_files(user, name="story"):
        client.force_login(user)
        files = {"a.txt": b"Ana sings", "a.ann": b"T1\tPerson 0 3\tAna\n", "b.txt": b"Nobody", "b.ann": b""}
        uploads = [SimpleUploadedFile(*file) for file in files.items()]
        return client.post(reverse(url), {"name": name, "format": "brat", "files": uploads})

    assert upload_files(lead).status_code in (202, 302)
    run_pending_tasks()
    result = Job.objects.get().result
    project = lead.led_projects.get(pk=result["project"])
    assert (project.name, project.corpus.name, project.corpus.owner) == ("story", "story", lead)
    assert result["message"] == "Imported 2 judgments of 2 texts by 1 annotator into story."
    response = upload_files(make_user("other"))
    assert response.status_code == 400 and b"Someone else has a project" in response.content


@pytest.mark.sqlite
def test_import_annotations_and_export_commands_round_trip(cli, tmp_path):
    write_mae_file(tmp_path / "in", CUE_TEMPLATE.format("good"))
    assert "1 judgment of 1 text" in cli("import-annotations", "deal", tmp_path / "in", "--format", "mae").stdout
    cli("export", "deal", "--format", "mae", "--dialect", "0.9", "--out", tmp_path / "old")
    assert (
        '<CUE id="C0" start="2" end="6" text="fair" tone="good" />' in (tmp_path / "old/annotator/text.xml").read_text()
    )
    export_project(Project.objects.get(), "jsonl", tmp_path / "out.jsonl")
    ((_, _, cells),) = read_table(tmp_path / "out.jsonl")
    assert json.loads(cells[2]) == [
        {"layer": "CUE", "id": "C0", "text": "fair", "ranges": [[2, 6]], "attributes": {"tone": "good"}}
    ]
