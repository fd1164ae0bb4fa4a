"""Keeps a main job's gold and votes equal to what its pilot gives now."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, Sum
from msgspec.structs import replace

from annotation.models import Gold, Item, Judgment, Project, Worker
from annotation.services.assignment.lock import lock_project
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.recomputations import schedule_item_recomputation
from corpus.services.documents import normalize_text
from crowdgold_core.accounts.models import User
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.schemes.answers import Answer, build_label_answer, get_labels
from crowdgold_core.schemes.renames import trace_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.gold_contradiction import is_accepted
from quality.models import MainJob
from quality.selectors.outcomes import OutcomeCalculator, iterate_id_batches
from quality.selectors.pilot_arms import PilotSentence, RoundVote, get_scheme_versions, read_arm
from quality.services.adjudication.review_flags import flag_items
from quality.services.gold.derived_gold import SourceAnswer, follow_sources
from quality.services.pilot_votes import PilotVote, get_person_id, sync_votes

MIN_AGREEING_COUNT = 2
ADJUDICATED_REASON = "The lead gave this label in the pilot."
CONFLICT_REASON = "The pilot gives this sentence another label than this project's workers."
IS_REJECTED_ANNOTATOR = Q(state=Worker.State.REJECTED, pilot_user_id__isnull=False)
LabelTranslator = Callable[[Sequence[str]], Answer | None]


class PilotResult(NamedTuple):
    """What the pilot gives for one sentence, in the main job's scheme."""

    sentence: PilotSentence
    item_id: int  # in the main job
    votes: list[PilotVote]
    gold: SourceAnswer  # its `right` is empty if the sentence is not fit for gold
    untranslated_count: int  # votes with a label that the main job lacks


def get_source_version(main_job: MainJob) -> str:
    """Return a token that changes whenever the pilot's results for `main_job` may have changed."""
    return _format_version(_annotate_versions(MainJob.objects.filter(pk=main_job.pk)).get())


def get_stale_main_jobs(project: Project | None = None) -> list[MainJob]:
    """Return the main jobs that lag behind their pilot: all, or those of which `project` is the project or a round."""
    main_jobs = MainJob.objects.filter(project__ready=True)
    if project:
        related = MainJob.objects.filter(Q(project=project) | Q(pilot__rounds__project=project))
        main_jobs = main_jobs.filter(pk__in=related.values("pk"))
    return [job for job in _annotate_versions(main_jobs) if job.synced_version != _format_version(job)]


def _annotate_versions(main_jobs: QuerySet[MainJob]) -> QuerySet[MainJob]:
    totals = {"round_count": Count("pilot__rounds"), "lock_count": Sum("pilot__rounds__project__queue__turn")}
    rejected = Worker.objects.filter(IS_REJECTED_ANNOTATOR, project=OuterRef("pk")).values("project")
    # Squared, so that replacing some rejected workers by others is unlikely to leave the sum unchanged.
    rejection_checksum = Subquery(rejected.annotate(total=Sum(F("pk") * F("pk"))).values("total"))
    return main_jobs.annotate(**totals, scheme_version=F("project__scheme_version"), rejections=rejection_checksum)


def _format_version(main_job: Any) -> str:
    return f"{main_job.round_count}-{main_job.lock_count}-{main_job.scheme_version}-{main_job.rejections}"


def sync_main_jobs(project: Project) -> list[int]:
    """Synchronize the stale main jobs that `project` is or feeds, and return their project ids."""
    main_jobs = get_stale_main_jobs(project)
    for main_job in main_jobs:
        sync_main_job(main_job)
    return [main_job.pk for main_job in main_jobs]


def sync_main_job(main_job: MainJob, actor: User | None = None) -> None:
    """Update the gold and votes of `main_job` from its pilot.

    It is safe to repeat or interrupt. Call it with no project lock held.
    """
    with read_snapshot():
        if not MainJob.objects.filter(pk=main_job.pk).exists():
            return
        main_project = Project.objects.get(pk=main_job.pk)
        version = get_source_version(main_job)
        results = read_pilot_results(main_job, main_project)
        untranslated_count = sum(result.untranslated_count for result in results)
    _sync_gold(main_job, main_project, results, actor)
    sync_votes(main_project, {result.item_id: result.votes for result in results})
    with lock_project(main_project.pk):
        MainJob.objects.filter(pk=main_project.pk).update(synced_version=version, untranslated_count=untranslated_count)


def read_pilot_results(main_job: MainJob, main_project: Project) -> list[PilotResult]:
    """Return the pilot's result for each sampled item of `main_project`. Call it within a snapshot."""
    arm = read_arm(main_job.pilot, main_job.arm)
    if arm is None:
        return []
    translate_labels = _build_translator(arm.scheme, main_project)
    sentences = {sentence.segment_id: sentence for sentence in arm.sentences}
    rejected_ids = _get_rejected_round_worker_ids(main_job)
    results = []
    for segment_ids in iterate_id_batches(sorted(sentences)):
        # The project is compared here, since filtering by it would make SQLite read all of its items.
        items = Item.objects.filter(segment__in=segment_ids).values_list("pk", "segment", "project")
        for item_id, segment_id, project_id in items.order_by("segment"):
            if project_id == main_project.pk:
                sentence = sentences[segment_id]
                votes = _translate_votes(sentence, main_project.scheme, translate_labels)
                gold = _get_gold(sentence, rejected_ids, translate_labels, majority=main_job.majority)
                results.append(PilotResult(sentence, item_id, votes, gold, len(sentence.latest) - len(votes)))
    return results


def _get_rejected_round_worker_ids(main_job: MainJob) -> set[int]:
    """Return the rounds' workers whose person the lead has rejected in the main job. Their votes make no gold."""
    rejected = Worker.objects.filter(IS_REJECTED_ANNOTATOR, project=main_job.pk)
    person_ids = set(rejected.values_list("pilot_user_id", flat=True))
    round_workers = Worker.objects.filter(project__round__pilot=main_job.pilot_id)
    return {worker.pk for worker in round_workers if get_person_id(worker) in person_ids}


def _build_translator(pilot_scheme: Scheme, main_project: Project) -> LabelTranslator:
    """Return a function from labels of `pilot_scheme` to an answer in `main_project`, or to None if it lacks them."""
    names = trace_labels([pilot_scheme, *get_scheme_versions(main_project)])
    names = {label: label for label in main_project.scheme.labels} | names
    attribute = main_project.scheme.label_attribute

    def translate_labels(labels: Sequence[str]) -> Answer | None:
        if attribute is None or not labels or any(label not in names for label in labels):
            return None
        if len(labels) > 1 and not attribute.multiple:
            return None
        return build_label_answer(main_project.scheme, *(names[label] for label in labels))

    return translate_labels


def _translate_votes(sentence: PilotSentence, scheme: Scheme, translate_labels: LabelTranslator) -> list[PilotVote]:
    votes = []
    for vote in sentence.latest:
        if answer := translate_labels(vote.labels):
            answer = (replace(answer[0], write_in=_get_write_in(vote, answer, scheme)),)
            votes.append(PilotVote(vote.worker_id, max(sentence.rounds), answer))
    return votes


def _get_write_in(vote: RoundVote, answer: Answer, scheme: Scheme) -> str:
    values = scheme.label_attribute.values if scheme.label_attribute else ()
    labels = get_labels(scheme, answer)
    return vote.write_in if any(value.write_in and value.name in labels for value in values) else ""


def _get_gold(
    sentence: PilotSentence, rejected_ids: set[int], translate_labels: LabelTranslator, *, majority: bool
) -> SourceAnswer:
    if sentence.adjudicated_labels:
        answer = translate_labels(sentence.adjudicated_labels)
        return SourceAnswer((answer,), ADJUDICATED_REASON) if answer else SourceAnswer(())
    votes = [vote for vote in sentence.latest if vote.worker_id not in rejected_ids]
    vote_count = len(votes)
    if vote_count < MIN_AGREEING_COUNT:
        return SourceAnswer(())
    [(labels, agreeing_count)] = Counter(vote.labels for vote in votes).most_common(1)
    is_agreed = agreeing_count == vote_count or (majority and 2 * agreeing_count > vote_count)
    answer = translate_labels(labels) if is_agreed else None
    if answer is None:
        return SourceAnswer(())
    return SourceAnswer((answer,), f"{agreeing_count} of the pilot's {vote_count} annotators gave this label.")


def get_pilot_gold(main_job: MainJob) -> QuerySet[Gold]:
    return Gold.objects.filter(project=main_job.pk, origin__project__round__pilot=main_job.pilot_id)


def _sync_gold(main_job: MainJob, main_project: Project, results: Sequence[PilotResult], actor: User | None) -> None:
    by_segment = {result.sentence.segment_id: result for result in results}
    sources = {}
    for gold_id, origin_id, segment_id in get_pilot_gold(main_job).values_list("pk", "origin", "origin__segment"):
        if result := by_segment.pop(segment_id, None):
            sources[gold_id] = result.gold
            if origin_id != result.sentence.first_item_id:  # a later round may be deleted, the first may not
                Gold.objects.filter(pk=gold_id).update(origin=result.sentence.first_item_id)
    follow_sources(main_project, sources)
    _add_missing_gold(main_project, [result for result in by_segment.values() if result.gold.right], actor)
    _confirm_adjudicated_gold(main_job, main_project)


def _add_missing_gold(main_project: Project, results: Sequence[PilotResult], actor: User | None) -> None:
    """Add `results` as gold, except for items that the lead has adjudicated or made gold in the main job."""
    if not results:
        return
    gold_texts = {normalize_text(text) for text in main_project.gold.values_list("item__text", flat=True)}
    adjudicated_ids = set(main_project.rulings.values_list("pk", flat=True))
    candidates = {
        item_id: NewGold(sentence.text, gold.right, gold.reason, item_id, sentence.first_item_id)
        for sentence, item_id, _, gold, _ in results
        if item_id not in adjudicated_ids and normalize_text(sentence.text) not in gold_texts
    }
    conflicting_ids = _find_conflicting_items(main_project, candidates)
    flag_items(main_project, conflicting_ids, CONFLICT_REASON, actor)
    if new_gold := [gold for item_id, gold in candidates.items() if item_id not in conflicting_ids]:
        add_gold(main_project, new_gold, actor)


def _find_conflicting_items(main_project: Project, candidates: Mapping[int, NewGold]) -> set[int]:
    """Return the items of `candidates` to which the main job's own votes alone give another label."""
    conflicting_ids = set()
    for item_ids in iterate_id_batches(sorted(candidates)):
        copies = Judgment.objects.filter(item__in=item_ids, pilot_round__isnull=False)
        copy_ids = set(copies.values_list("pk", flat=True))
        for judged in OutcomeCalculator(main_project).compute_outcomes(item_ids):
            answer, votes = judged.outcome.answer, judged.outcome.counted
            has_own_votes_only = bool(votes) and not any(vote.key in copy_ids for vote in votes)
            if (
                answer
                and has_own_votes_only
                and not is_accepted(main_project.scheme, answer, candidates[judged.item_id].right)
            ):
                conflicting_ids.add(judged.item_id)
    return conflicting_ids


def _confirm_adjudicated_gold(main_job: MainJob, main_project: Project) -> None:
    """Confirm the gold that was adjudicated in the pilot, so that the pilot's votes do not queue it again."""
    with lock_project(main_project.pk):
        unconfirmed = get_pilot_gold(main_job).filter(reason=ADJUDICATED_REASON, vouched=False)
        gold_ids = list(unconfirmed.values_list("pk", flat=True))
        Gold.objects.filter(pk__in=gold_ids).update(vouched=True)
        schedule_item_recomputation(main_project.pk, gold_ids)
