"""Creates and deletes pilots, and manages their rounds, annotators and remarks."""

from collections.abc import Sequence
from random import Random
from typing import Any

from django.db.models import Q, QuerySet

from annotation.models import Item, Project
from annotation.services.assignment.lock import lock_project
from annotation.services.project_deletion import soft_delete_project
from annotation.services.projects import add_items, create_project, mark_project_ready, update_project_settings
from annotation.services.workers import join_project, reject_worker
from corpus.models import Corpus
from corpus.selectors.units import CorpusUnit
from crowdgold.apps.pilots.services.sampling import draw_stratified_sample
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.accounts.services.users import create_annotator
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.scheme import Scheme
from quality.models import Pilot, Remark, Round
from quality.selectors.pilot_arms import PilotArm, read_arm, read_arms

MIN_ANNOTATOR_COUNT, MAX_ANNOTATOR_COUNT = 2, 30
MAX_DOCUMENT_ID = 2**62  # a round's last document, so that it never gains new corpus rows


def get_managed_pilots(user: User) -> QuerySet[Pilot]:
    if user.is_admin:
        return Pilot.objects.all()
    return Pilot.objects.filter(lead=user) if user.is_lead else Pilot.objects.none()


def get_accessible_pilots(user: User) -> QuerySet[Pilot]:
    return Pilot.objects.filter(Q(pk__in=get_managed_pilots(user)) | Q(pk__in=user.pilots.all()))


def create_pilot(
    lead: User, name: str, corpus: Corpus, schemes: Sequence[Scheme], annotators: Sequence[str], **options: Any
) -> Pilot:
    """Create a pilot with a first round for each of `schemes`.

    They have no items until `populate_first_rounds` runs.
    """
    names = list(dict.fromkeys(" ".join(name.split()) for name in annotators if name.strip()))
    if not MIN_ANNOTATOR_COUNT <= len(names) <= MAX_ANNOTATOR_COUNT:
        raise UserError(
            f"Name {MIN_ANNOTATOR_COUNT} to {MAX_ANNOTATOR_COUNT} annotators, since agreement needs at least two."
        )
    if not 1 <= len(schemes) <= 2 or not all(scheme.label_attribute for scheme in schemes):
        raise UserError("A pilot tries one or two schemes, each a list of labels.")
    with write_transaction():
        if Pilot.objects.filter(name=name).exists():
            raise UserError(f"There is already a pilot named {name!r}.")
        pilot = Pilot.objects.create(name=name, corpus=corpus, lead=lead, **options)
        # Only the lead's own name matches an account: any other match would enroll a user without consent.
        lead_names = (lead.username, str(lead).casefold())
        pilot.annotators.set([lead if name.casefold() in lead_names else create_annotator(name) for name in names])
        for arm, scheme in enumerate(schemes, 1):
            _create_round(pilot, arm, 1, scheme)
        audit.record_event(lead, "pilot.created", pilot=pilot.pk, name=name)
    return pilot


def populate_first_rounds(pilot: Pilot) -> None:
    sample = draw_stratified_sample(pilot.corpus, pilot.size, pilot.single_clauses, Random(pilot.name))
    for first_round in pilot.rounds.filter(number=1):
        _populate_round(first_round.project, sample)


def find_arm(pilot: Pilot, number: int) -> PilotArm:
    if arm := read_arm(pilot, number):
        return arm
    raise UserError(f"This pilot has no scheme {number}.")


def start_next_round(pilot: Pilot, arm_number: int, actor: User, *, everything: bool = False) -> Project:
    """Start a round under the arm's current scheme.

    The round has the disputed sentences, or the whole sample if `everything`.
    """
    arm = find_arm(pilot, arm_number)
    if not arm.last.complete:
        raise UserError(f"Round {arm.last.number} still needs {arm.last.planned - arm.last.judged:,} labels.")
    if (annotator_count := pilot.annotators.count()) < MIN_ANNOTATOR_COUNT:
        raise UserError(
            f"A round needs at least {MIN_ANNOTATOR_COUNT} annotators, and this pilot has {annotator_count}."
        )
    sentences = arm.sentences if everything else arm.disputed
    if not sentences:
        raise UserError("The annotators agree on every sentence, so there is nothing to label again.")
    items = Item.objects.filter(pk__in=[sentence.first_item_id for sentence in sentences]).order_by("segment")
    sample = [
        CorpusUnit(item.document_id or 0, item.segment_id, item.segment_id, item.text, None, item.genre)
        for item in items
    ]
    with lock_project(arm.last.project.pk):
        if pilot.rounds.filter(arm=arm.number, number__gt=arm.last.number).exists():
            raise UserError(f"Round {arm.last.number + 1} has already been started.")
        project = _create_round(pilot, arm.number, arm.last.number + 1, arm.scheme)
        _populate_round(project, sample)
        audit.record_event(actor, "pilot.round-started", project.pk, pilot=pilot.pk)
    return project


def _create_round(pilot: Pilot, arm: int, number: int, scheme: Scheme) -> Project:
    annotators = list(pilot.annotators.order_by("pk"))
    name = f"{pilot.name}: {scheme.name[:50]} ({'AB'[arm - 1]}), round {number}"
    project_settings = {"judgments": len(annotators), "pay": 0, "lease_minutes": 120}
    project = create_project(name, pilot.corpus, scheme, Project.Unit.SENTENCE, pilot.lead, **project_settings)
    Round.objects.create(project=project, pilot=pilot, arm=arm, number=number)
    for annotator in annotators:
        join_project(project, annotator)
    return project


def _populate_round(project: Project, sample: Sequence[CorpusUnit]) -> None:
    with lock_project(project.pk) as queue:
        if queue.last_document != MAX_DOCUMENT_ID:
            queue.last_document = MAX_DOCUMENT_ID
            add_items(project, sample)
            mark_project_ready(project)


def dismiss_annotator(pilot: Pilot, annotator: User, actor: User) -> None:
    """Remove `annotator` from `pilot`. Finished rounds keep their labels, and open rounds exclude them."""
    with write_transaction():
        if pilot.annotators.exclude(pk=annotator.pk).count() < MIN_ANNOTATOR_COUNT:
            raise UserError("Agreement needs at least two annotators.")
        remove_annotator(pilot, annotator, actor)
        audit.record_event(actor, "pilot.annotator-released", pilot=pilot.pk, user=annotator.pk)


def remove_annotator(pilot: Pilot, annotator: User, actor: User | None) -> None:
    """Exclude `annotator` from the rounds that wait for them and from all later ones. Call it in a transaction."""
    pilot.annotators.remove(annotator)
    open_rounds = [arm.last.project for arm in read_arms(pilot) if not arm.last.complete]
    for worker in annotator.workers.filter(project__in=open_rounds).select_related("project__queue"):
        project = worker.project
        if not project.ready or worker.judgment_count < project.queue.items:
            reject_worker(worker, actor)
            remaining_count = project.workers.filter(tainted=False).count()
            update_project_settings(project, actor, judgments=max(1, min(project.judgments, remaining_count)))


def add_remark(pilot: Pilot, arm: int, segment_id: int, author: User, text: str) -> Remark:
    if not 0 < len(text := text.strip()) <= limits.MAX_NOTE_LENGTH or "\0" in text:
        raise UserError(f"A remark is text of 1 to {limits.MAX_NOTE_LENGTH:,} characters.")
    if not any(sentence.segment_id == segment_id and sentence.rounds for sentence in find_arm(pilot, arm).sentences):
        raise UserError("A sentence can be discussed once every annotator has labelled it.")
    return Remark.objects.create(pilot=pilot, arm=arm, segment_id=segment_id, author=author, text=text)


def delete_pilot(pilot: Pilot, actor: User) -> None:
    """Delete `pilot` and its rounds. A main job keeps the gold and votes that it has from it."""
    with write_transaction():
        projects = list(Project.objects.filter(round__pilot=pilot).order_by("pk"))
        audit.record_event(actor, "pilot.deleted", pilot=pilot.pk, name=pilot.name)
        pilot.delete()  # first, since a project that is a pilot's first round cannot be deleted
        for project in projects:
            soft_delete_project(project, actor)
