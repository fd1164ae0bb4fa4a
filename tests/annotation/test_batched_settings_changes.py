from collections import Counter

import pytest

from annotation.selectors.project_status import get_project_status
from annotation.services import item_targets
from annotation.services.projects import update_project_settings
from quality.invariants.consistency import find_inconsistencies
from quality.services.recomputation import recompute_batch
from tests.factories.projects import Annotator, assert_consistent, get_wrong_label, make_project

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(item_targets, "ITEMS_PER_LOCK", 4)


def count_items_by_target(project):
    return Counter(project.items.values_list("target", flat=True))


def test_target_increase_applies_in_batches_without_done_status():
    project = make_project(22, judgments=1)
    Annotator(project).work()
    update_project_settings(project, None, judgments=2)
    assert count_items_by_target(project) == {2: 4, 1: 18}
    second = Annotator(project)
    lease = second.next()
    while recompute_batch(project.pk):
        assert get_project_status(project).name != "done"
        assert list(find_inconsistencies(project)) == []
    assert count_items_by_target(project) == {2: 22}
    second.submit(lease)
    second.work()
    assert project.judgment_set.count() == 44 and get_project_status(project).name == "done"
    assert_consistent(project)


@pytest.mark.parametrize("numbers", [(5, 2), (1, 4), (6, 3), (2, 1, 5, 2)])
def test_last_target_change_overrides_unfinished_changes(numbers):
    project = make_project(30)
    Annotator(project).work(hits=3)
    for number in numbers:
        update_project_settings(project, None, judgments=number)
        recompute_batch(project.pk)
    assert_consistent(project)
    assert count_items_by_target(project) == {numbers[-1]: 30}


def test_aggregation_change_relabels_every_item():
    project = make_project(15, judgments=2)
    Annotator(project).work()
    Annotator(project).work(get_wrong_label)
    update_project_settings(project, None, aggregation="majority")
    assert project.recounts.count() == 5 and list(find_inconsistencies(project)) == []
    project.results.update(how="stale")
    assert_consistent(project)
    assert not project.results.filter(how="stale").exists()
