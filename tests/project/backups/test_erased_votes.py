"""An erased person who has votes but no account cannot get a second worker, whose votes would count again."""

import json

import pytest

from annotation.services import workers
from annotation.services.enrollment.join_links import create_join_link
from crowdgold.apps.imports.services.projects import import_annotations
from tests.factories.pilot_study import label_round, make_main_job, make_pilot
from tests.factories.projects import assert_consistent
from tests.helpers.form_client import FormClient

pytestmark = pytest.mark.django_db


def test_importing_a_file_again_neither_names_nor_repeats_an_erased_annotator(lead, tmp_path):
    result = [{"from_name": "polarity", "to_name": "text", "type": "choices", "value": {"choices": ["positive"]}}]
    users = [{"id": 1, "email": "ana@example.org"}, {"id": 2, "email": "bo@example.org"}]
    annotations = [{"completed_by": user, "result": result} for user in users]
    path = tmp_path / "export.json"
    path.write_text(json.dumps([{"id": 1, "data": {"text": "A fine day."}, "annotations": annotations}]))
    project = import_annotations("imported", [path], "label-studio", actor=lead).project
    worker = project.workers.get(name="ana@example.org")
    workers.erase_worker(worker, lead)

    import_annotations("imported", [path], "label-studio", actor=lead)

    judgment_counts = dict(project.workers.values_list("name", "judgment_count"))
    assert judgment_counts == {f"erased-{worker.pk}": 1, "bo@example.org": 1}
    assert_consistent(project)


def test_erased_pilot_annotator_cannot_join_the_main_job_under_their_name(lead):
    pilot = make_pilot(lead, 2)
    label_round(pilot, Ana="joy fear", Bo="joy anger", Cy="joy joy")
    main_job = make_main_job(pilot, lead)
    workers.erase_worker(main_job.workers.get(name="Ana"), lead)

    response = FormClient().submit_form(create_join_link(main_job, lead)[1], name="Ana")

    assert (response.status_code, main_job.workers.count()) == (409, 3)
