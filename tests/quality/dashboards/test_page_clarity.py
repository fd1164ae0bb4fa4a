"""The lead's pages explain their terms, offer only what applies, and lead somewhere."""

from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from annotation.models import Project
from annotation.services.enrollment.personal_links import build_personal_link
from corpus.services import staged_uploads
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from corpus.services.text_files import CorpusImportOptions
from corpus.tasks.imports import enqueue_corpus_import
from crowdgold.apps.exports.services.releases.writer import create_release
from crowdgold_core.accounts.services import audit
from crowdgold_core.formats.releases.verification import verify_release
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.progress import ignore_progress
from crowdgold_core.schemes.answers import decode_answer
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme
from crowdgold_core.scoring.span_agreement import compute_span_agreement
from quality.metrics.cache import refresh_metrics
from quality.metrics.computation import compute_project_metrics
from quality.metrics.display import hide_unreliable_intervals
from quality.metrics.report import build_report, format_report_lines
from quality.templatetags.plan_ranges import format_percent_range
from tests.core.scoring.test_gold_outcomes import make_scheme
from tests.factories.dashboards import build_project_url, create_finished_project
from tests.factories.pilot_study import make_pilot
from tests.factories.projects import Annotator, get_wrong_label, make_project
from tests.factories.span_answers import SENTIML
from tests.helpers.environment import make_user

pytestmark = pytest.mark.django_db


@pytest.fixture
def client(client, lead):
    client.force_login(lead)
    return client


def test_new_project_explains_terms_and_stores_the_question(client, lead):
    corpus = make_project(2, lead=lead).corpus
    page = client.get(reverse("project-new")).text
    assert all(term in page for term in ("Judgments per item", "human intelligence task", "Tafreshi and Diab"))
    fields = {"name": "own", "corpus": corpus.pk, "unit": "sentence", "crowd": "team", "judgments": 2, "pay": 0}
    own_labels = {"scheme": "labels", "labels": "yes\nno", "question": "Is it polite?"}
    client.post(reverse("project-new"), {**fields, **own_labels, "policy": "default"})
    assert Project.objects.get(name="own").scheme.question == "Is it polite?"


def test_clause_project_form_inherits_pay_only_from_own_project(client, lead):
    for owner, is_inherited in ((lead, True), (make_user("other"), False)):
        source = make_project(2, lead=owner, pay=Decimal("0.31"))
        form = client.get(reverse("project-new"), {"unit": "clause", "source": source.pk}).context["form"]
        assert (form["pay"].value() == Decimal("0.31")) == is_inherited


def test_corpus_page_shows_extra_columns_and_later_ids(client, lead):
    corpus = create_corpus("texts", owner=lead)
    add_texts(corpus, [("", "One.", "", {"author": "<Ana>"}), ("second-id", "Two.", "", {})])
    page = client.get(reverse("corpus", args=[corpus.pk])).text
    assert ">author</th>" in page and "&lt;Ana&gt;" in page and "second-id" in page


def test_import_button_follows_preview_and_failed_import_links_to_upload(client, lead):
    upload = staged_uploads.stage_upload(lead, [SimpleUploadedFile("texts.csv", b"id,text\n1,One\n")], None)
    preview_url = reverse("corpus-preview", args=[upload.token])
    page = client.get(preview_url).text
    assert page.index('id="sample"') < page.index('name="import"')
    job = enqueue_corpus_import("texts", upload, CorpusImportOptions(encoding="no-such-encoding"), lead)
    run_pending_tasks()
    page = client.get(reverse("job", args=[job.pk])).text
    assert "Upload another file" in page and preview_url in page


def test_export_page_offers_applicable_formats_and_result_links_back(client, lead):
    project = make_project(2, lead=lead, judgments=1)
    Annotator(project).work()
    page = client.get(build_project_url("project-export", project)).text
    assert "sentences from blogs, headlines and movie reviews" in page and 'value="brat"' not in page
    assert (
        'value="brat"'
        in client.get(build_project_url("project-export", make_project(2, lead=lead, scheme=SENTIML))).text
    )
    job_url = client.post(build_project_url("project-export", project), {"format": "csv"}).url
    run_pending_tasks()
    assert "Back to the project<" in client.get(job_url).text


def test_multi_label_project_has_no_single_label_layout(client, lead, tmp_path):
    project = make_project(2, lead=lead, judgments=1, scheme=make_scheme("wxyz", multiple=True))
    Annotator(project).work(lambda text: "w")
    assert 'value="sbhm"' not in client.get(build_project_url("project-export", project)).text
    root = tmp_path / "release"
    create_release([project], root)
    assert list(root.rglob("corpus.jsonl")) and not list(root.rglob("sbhm.txt"))
    assert verify_release(root, ignore_progress).differences == []


def test_planner_has_a_tab_and_declines_span_project_before_the_form(client, lead):
    project = make_project(2, lead=lead)
    assert (
        build_project_url("project-planner", project) in client.get(build_project_url("project-export", project)).text
    )
    page = client.get(build_project_url("project-planner", make_project(2, lead=lead, scheme=SENTIML))).text
    assert "cannot forecast" in page and "What you expect" not in page


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(0, 0.996, "very uncertain"), (0.1, 0.4, "10% to 40%"), (0, 0, "in every run")]
)
def test_format_percent_range(low, high, expected):
    assert format_percent_range({"low": low, "high": high}) == expected


def test_personal_link_says_welcome_back_only_after_a_sign_in(client):
    worker = Annotator(make_project(2)).worker
    assert "Welcome back" not in client.get(build_personal_link(worker)).text
    worker.user.last_login = timezone.now()
    worker.user.save()
    assert "Welcome back" in client.get(build_personal_link(worker)).text


def test_audit_log_shows_titles_and_names(client, admin):
    project = make_project(2, name="Named study")
    audit.record_event(admin, "worker.link-renewed", project.pk, worker=Annotator(project, "<Ana>").worker_id)
    audit.record_event(admin, "ruling.withdrawn", project.pk, item=project.items.earliest("pk").pk)
    audit.record_event(admin, "worker.erased", project.pk + 100, worker=10**6)
    client.force_login(admin)
    page = client.get(reverse("audit-log")).text
    expected_texts = ("Named study</a>", "&lt;Ana&gt;</a>", " is ", "Withdrew an adjudication", "(deleted)")
    assert all(text in page for text in expected_texts) and ">ruling.withdrawn<" not in page


def test_corpus_link_appears_only_for_users_who_can_open_it(client, lead):
    project, co_lead = make_project(2, lead=lead), make_user("other")
    project.leads.add(co_lead)
    link = f'href="{reverse("corpus", args=[project.corpus_id])}"'
    assert link in client.get(build_project_url("project", project)).text
    client.force_login(co_lead)
    assert link not in client.get(build_project_url("project", project)).text


def test_interval_on_few_items_is_hidden_but_stays_in_json(client, lead):
    project = make_project(3, lead=lead, judgments=2)
    Annotator(project).work()
    Annotator(project).work(get_wrong_label)
    refresh_metrics(project.pk)
    figures = compute_project_metrics(project)
    for text in (
        "\n".join(format_report_lines(project, figures)),
        client.get(build_project_url("project", project)).text,
    ):
        assert "3 items, too few for an interval" in text and "95% CI" not in text and "(95%" not in text
    assert build_report(project, figures)["intervals"]["fleiss_kappa"] is not None


def test_interval_on_many_items_stays_and_table_counts_items(lead):
    project = create_finished_project(lead)
    figures = compute_project_metrics(project)
    assert hide_unreliable_intervals(figures)["fleiss_kappa"]["low"] == figures["fleiss_kappa"]["low"] is not None
    lines = list(format_report_lines(project, figures))
    header_index = lines.index("Table 3: agreement beside the earlier annotation") + 1
    assert lines[header_index].endswith("items")


def test_attribute_agreement_reports_the_unset_ratio():
    attribute = Attribute("kind", (AttributeValue("a"), AttributeValue("b")), required=False)
    scheme = Scheme("spans", (Layer("word", kind="span", attributes=(attribute,)),))
    unset, chosen = (
        decode_answer([{"layer": "word", "ranges": [[0, 2]], "attributes": values}]) for values in ({}, {"kind": "a"})
    )
    items = [(5, {1: unset, 2: unset}), (5, {1: unset, 2: chosen})]
    assert compute_span_agreement(scheme, items).attributes[0].unset_ratio == 3 / 4


def test_overview_shows_one_alert_above_the_progress(client, lead):
    project = make_project(2, lead=lead, crowd="public", paused=True)
    above, below = client.get(build_project_url("project", project)).text.split("<h2>Progress")
    assert above.count("data-need=") == 1 and 'href="#other-alerts"' in above
    assert 'data-need="paused"' in below


def test_pilot_page_shows_the_preset_title(client, lead):
    page = client.get(reverse("pilot", args=[make_pilot(lead, 4).pk])).text
    assert "eight emotions</h2>" in page and "plutchik8" not in page
