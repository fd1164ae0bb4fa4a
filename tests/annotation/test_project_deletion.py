import pytest
from django.apps import apps
from django.conf import settings
from django.urls import reverse

from annotation.models import Gold, Item, Judgment, Project
from annotation.services import project_purge
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.pay.payouts import create_next_payout
from annotation.services.project_deletion import count_project_contents, soft_delete_project
from annotation.services.projects import create_items, create_project
from annotation.services.recomputations import schedule_item_recomputation
from corpus.models import Corpus
from corpus.services.corpora import delete_corpus, purge_deleted_corpus_batch
from crowdgold.apps.exports.tasks.exports import start_export
from crowdgold.apps.training.models import TrainedModel, get_models_directory
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.schemes.answers import build_label_answer
from tests.factories.projects import SCHEME, Annotator, assert_consistent, make_project

pytestmark = pytest.mark.django_db


def create_annotated_project(lead=None, **options):
    project = make_project(12, 10, lead=lead, **options)
    annotators = [Annotator(project) for _ in range(3)]
    for annotator in annotators:
        annotator.work()
    return project, annotators[0]


def count_rows_by_model():
    labels = ("annotation", "quality", "classifier")
    return {model: model._base_manager.count() for model in apps.get_models() if model._meta.app_label in labels}


def test_soft_delete_hides_project_everywhere_before_purge(client, admin):
    project, annotator = create_annotated_project(admin, name="Study")
    _, link = create_join_link(project, admin)
    TrainedModel.objects.create(name="model", project=project, job_id=10**6)
    start_export(project, "csv", admin)
    schedule_item_recomputation(project.pk, project.items.values_list("pk", flat=True))
    judgments = Judgment.objects.count()
    assert count_project_contents(project) == {
        **{"items": 12, "gold answers": 10, "workers": 3, "judgments": judgments},
        "paid HITs": project.hits.filter(state="submitted").count(),
    }

    soft_delete_project(project, admin)

    assert Judgment.objects.count() == judgments > 36
    assert not Project.objects.exists() and not TrainedModel.objects.exists() and not Job.objects.exists()
    assert client.get(link).status_code == 404
    for user, page in ((admin, "project"), (annotator.user, "work")):
        client.force_login(user)
        assert client.get(reverse(page, args=[project.pk])).status_code == 404
        assert reverse(page, args=[project.pk]) not in client.get("/", follow=True).text
    with pytest.raises(UserError, match="has been deleted"):
        annotator.next()
    run_pending_tasks(include_slow=False)
    assert create_project("Study", project.corpus, SCHEME, "sentence").pk != project.pk


def test_purge_deletes_only_rows_and_files_of_project(lead, monkeypatch):
    other_project, _ = create_annotated_project(lead)
    other_export = start_export(other_project, "csv", lead)
    run_pending_tasks()
    project, _ = create_annotated_project(lead)
    origin = project.items.earliest("pk")
    gold_ids_before = set(Gold.objects.values_list("pk", flat=True))
    add_gold(
        other_project, [NewGold("From the other.", [build_label_answer(SCHEME, "joy")], origin_id=origin.pk)], lead
    )
    project.items.filter(pk=project.items.latest("pk").pk).update(source=origin)
    create_next_payout(project, "other", lead)
    start_export(project, "csv", lead)
    run_pending_tasks()
    training = Job.objects.create(name="classifier.train", project_id=project.pk, state="done")
    get_models_directory().mkdir()
    TrainedModel.objects.create(name="model", project=project, job_id=training.pk).path.write_text("weights")
    project_row_counts = {
        model: model._base_manager.filter(project=project).count()
        for model in count_rows_by_model()
        if hasattr(model, "project")
    }
    expected = {
        model: count - project_row_counts[model]
        for model, count in count_rows_by_model().items()
        if model in project_row_counts
    }
    monkeypatch.setattr(
        project_purge, "PURGE_BATCH_SIZES", [(model, 7) for model, _ in project_purge.PURGE_BATCH_SIZES]
    )

    soft_delete_project(project, lead)
    run_pending_tasks()

    assert {model: count for model, count in count_rows_by_model().items() if model in project_row_counts} == expected
    assert list(Project._base_manager.all()) == [other_project]
    assert [path.name for path in settings.FILES.rglob("*.*")] == [f"{other_export.pk}.csv"]
    assert list(Job.objects.all()) == [other_export]
    assert Gold.objects.exclude(pk__in=gold_ids_before).get().origin is None
    assert_consistent(other_project)


def test_purge_of_source_and_corpus_waits_for_dependent_projects():
    source = make_project(5)
    dependent = create_project("carrier", source.corpus, SCHEME, "sentence", source=source)
    create_items(dependent)
    dependent.items.update(source=source.items.earliest("pk"))
    with pytest.raises(UserError, match="Delete it first"):
        soft_delete_project(source, None)

    soft_delete_project(dependent, None)
    soft_delete_project(source, None)
    delete_corpus(source.corpus, None)

    assert not purge_deleted_corpus_batch()
    project_purge.purge_deleted_projects()
    while purge_deleted_corpus_batch():
        pass
    assert not Item.objects.exists() and not Corpus.objects.exists()


def test_project_delete_command_completes_purge(cli):
    project, _ = create_annotated_project()
    cli("project", "delete", project.name, "--yes")
    assert not any(count_rows_by_model().values())
