"""A pilot's annotator is a worker in every round and in the main job. Erasing any of those erases all of them."""

from django.db.models import Q

from annotation.models import Project, Worker
from annotation.services.assignment.lock import lock_project
from crowdgold.apps.pilots.services.pilots import remove_annotator
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services.users import CROWD_USER_FILTER
from quality.models import Pilot
from quality.services.pilot_votes import get_person_id


def prepare_worker_erasure(worker: Worker, actor: User | None) -> list[Worker]:
    """Remove the person from the pilot, with their remarks, and return their workers in its rounds and main jobs."""
    project_id = worker.project_id
    pilot = Pilot.objects.filter(Q(rounds__project=project_id) | Q(main_jobs__project=project_id)).first()
    if pilot is None:
        if worker.pilot_user_id:  # the pilot has been deleted, so its annotator's account may belong to no project
            User.objects.filter(CROWD_USER_FILTER, pk=worker.pilot_user_id, workers__isnull=True).delete()
        return []
    person_id = get_person_id(Worker.objects.get(pk=worker.pk))
    is_person = Q(user=person_id) | Q(pilot_user_id=person_id)
    if not Worker.objects.filter(is_person, project__round__pilot=pilot).exists():
        return []
    projects = Project.objects.filter(Q(round__pilot=pilot) | Q(main_job__pilot=pilot))
    for linked_project_id in projects.order_by("pk").values_list("pk", flat=True):
        with lock_project(linked_project_id):  # held until the caller commits; taken in order of id to avoid a deadlock
            Worker.objects.filter(project=linked_project_id, user=person_id).update(pilot_user_id=person_id)
    if annotator := pilot.annotators.filter(pk=person_id).first():
        remove_annotator(pilot, annotator, actor)
    pilot.remarks.filter(author=person_id).delete()
    return list(Worker.objects.filter(is_person, project__in=projects))
