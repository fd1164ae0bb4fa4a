"""Reads the votes and agreement of each arm of a pilot."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from annotation.models import Item, Project
from crowdgold_core.schemes.answers import LABEL_SEPARATOR, decode_answer, get_labels
from crowdgold_core.schemes.renames import trace_labels
from crowdgold_core.schemes.scheme import Scheme
from quality.models import Pilot


class RoundVote(NamedTuple):
    annotator: str
    worker_id: int
    given_label: str  # as the round's own scheme names it
    labels: tuple[str, ...]  # as the arm's latest scheme names them; a removed label keeps its last name
    is_obsolete: bool  # the arm's latest scheme has removed one of the labels
    write_in: str

    @property
    def label(self) -> str:
        return LABEL_SEPARATOR.join(self.labels)


@dataclass
class PilotSentence:
    segment_id: int
    text: str
    genre: str
    first_item_id: int  # in the first round
    # Only the rounds in which every annotator has labelled it, so that nobody sees a label before giving their own.
    rounds: dict[int, list[RoundVote]] = field(default_factory=dict)
    adjudicated_labels: tuple[str, ...] = ()  # from the last round in which a lead adjudicated it

    def get_votes_after_round(self, round_number: int) -> list[RoundVote]:
        return next((self.rounds[n] for n in range(round_number, 0, -1) if n in self.rounds), [])

    @property
    def latest(self) -> list[RoundVote]:
        return self.get_votes_after_round(max(self.rounds, default=0))

    @property
    def disputed(self) -> bool:
        """Whether it needs another round: its labels differ, or the scheme has removed one of them."""
        return len({vote.label for vote in self.latest}) > 1 or any(vote.is_obsolete for vote in self.latest)


class RoundResult(NamedTuple):
    number: int
    project: Project
    judged: int
    planned: int
    kappa: Any  # an Estimate over the whole sample, each sentence with its labels as they stood after this round

    @property
    def complete(self) -> bool:
        return self.project.ready and self.judged >= self.planned


@dataclass
class PilotArm:
    number: int
    target_kappa: float
    rounds: list[RoundResult]
    sentences: list[PilotSentence]

    @property
    def last(self) -> RoundResult:
        return self.rounds[-1]

    @property
    def scheme(self) -> Scheme:
        return self.last.project.scheme

    @property
    def disputed(self) -> list[PilotSentence]:
        return [sentence for sentence in self.sentences if sentence.disputed]

    @property
    def reached(self) -> bool:
        return self.last.complete and self.last.kappa.value is not None and self.last.kappa.value >= self.target_kappa

    @property
    def label_counts(self) -> Counter[str]:
        return Counter(label for vote in self._iterate_latest_votes() for label in vote.labels)

    @property
    def other_share(self) -> float | None:
        """The ratio of current labels that are a write-in option, or None if there is no such option or no label."""
        attribute, counts = self.scheme.label_attribute, self.label_counts
        write_in_labels = [value.name for value in attribute.values if value.write_in] if attribute else []
        return sum(counts[name] for name in write_in_labels) / counts.total() if write_in_labels and counts else None

    @property
    def written_in(self) -> list[tuple[str, int]]:
        """Write-ins with their counts.

        All rounds count, since a retracted write-in still shows what the scheme lacks.
        """
        words = {
            (sentence.segment_id, vote.annotator, vote.write_in.casefold())
            for sentence in self.sentences
            for answers in sentence.rounds.values()
            for vote in answers
            if vote.write_in
        }
        return sorted(Counter(word for *_, word in words).items(), key=lambda pair: (-pair[1], pair[0]))

    def _iterate_latest_votes(self) -> Iterable[RoundVote]:
        return (vote for sentence in self.sentences for vote in sentence.latest)


def read_arms(pilot: Pilot) -> list[PilotArm]:
    numbers = pilot.rounds.order_by("arm").values_list("arm", flat=True).distinct()
    return [arm for number in numbers if (arm := read_arm(pilot, number))]


def read_arm(pilot: Pilot, arm_number: int) -> PilotArm | None:
    """Read every round of one arm; None if `pilot` has no round with `arm_number`."""
    rounds = list(pilot.rounds.filter(arm=arm_number).select_related("project").order_by("number"))
    if not rounds:
        return None
    arm = PilotArm(arm_number, pilot.target_kappa, [], [])
    sentences: dict[int, PilotSentence] = {}
    for index, pilot_round in enumerate(rounds):
        project, number = pilot_round.project, pilot_round.number
        later_schemes = [scheme for later in rounds[index + 1 :] for scheme in get_scheme_versions(later.project)]
        label_names = trace_labels([project.scheme, *later_schemes])
        judgment_count, planned_count = _read_round(project, number, sentences, label_names)
        arm.sentences = list(sentences.values())
        kappa = _compute_kappa(
            rounds[-1].project.scheme, [sentence.get_votes_after_round(number) for sentence in arm.sentences]
        )
        arm.rounds.append(RoundResult(number, project, judgment_count, planned_count, kappa))
    return arm


def get_scheme_versions(project: Project) -> list[Scheme]:
    return [version.scheme for version in project.scheme_versions.order_by("number")]


def _read_round(
    project: Project, number: int, sentences: dict[int, PilotSentence], label_names: dict[str, str]
) -> tuple[int, int]:
    """Add the round's complete sentences to `sentences`. Return its count of judgments, and the count that it needs."""
    votes = _read_votes(project, label_names)
    adjudications = _read_adjudications(project, label_names)
    # A round waits for nobody who was rejected or erased, since no other annotator can replace them.
    active_worker_ids = set(project.workers.filter(tainted=False, left=False).values_list("pk", flat=True))
    judgment_count = planned_count = 0
    for item in project.items.filter(segment__isnull=False).order_by("segment"):
        assert item.segment_id
        sentence = sentences.setdefault(item.segment_id, PilotSentence(item.segment_id, item.text, item.genre, item.pk))
        answers = votes.get(item.pk, [])
        missing_count = len(active_worker_ids - {vote.worker_id for vote in answers})
        if item.status == Item.Status.ASIDE:
            missing_count = 0
        required_count = min(item.target, len(answers) + missing_count)
        judgment_count += min(len(answers), required_count)
        planned_count += required_count
        if answers and len(answers) >= required_count:
            sentence.rounds[number] = answers
        sentence.adjudicated_labels = adjudications.get(item.pk, sentence.adjudicated_labels)
    return judgment_count, planned_count


def _read_votes(project: Project, label_names: dict[str, str]) -> dict[int, list[RoundVote]]:
    votes: dict[int, list[RoundVote]] = {}
    judgments = project.judgment_set.filter(superseded=False, as_gold=False, worker__tainted=False).order_by("worker")
    for item_id, worker_id, name, answer_data in judgments.values_list("item", "worker", "worker__name", "answer"):
        answer = decode_answer(answer_data)
        original_labels = tuple(get_labels(project.scheme, answer))
        labels = tuple(sorted(label_names.get(label, label) for label in original_labels))
        is_obsolete = any(label not in label_names for label in original_labels)
        write_in = answer[0].write_in if answer else ""
        vote = RoundVote(name, worker_id, LABEL_SEPARATOR.join(original_labels), labels, is_obsolete, write_in)
        votes.setdefault(item_id, []).append(vote)
    return votes


def _read_adjudications(project: Project, label_names: dict[str, str]) -> dict[int, tuple[str, ...]]:
    """Return the adjudicated labels by item id. An adjudication with a label that has since been removed is omitted."""
    adjudications = {}
    for item_id, answer_data in project.rulings.values_list("item", "answer"):
        labels = get_labels(project.scheme, decode_answer(answer_data))
        if all(label in label_names for label in labels):
            adjudications[item_id] = tuple(sorted(label_names[label] for label in labels))
    return adjudications


def _compute_kappa(scheme: Scheme, sentences: list[list[RoundVote]]) -> Any:
    import numpy as np

    from crowdgold_core.scoring.agreement import compute_fleiss_kappa

    tallies = [Counter(label for vote in answers for label in vote.labels) for answers in sentences]
    labels = sorted({label for tally in tallies for label in tally} | set(scheme.labels))
    counts = np.array([[tally[label] for label in labels] for tally in tallies]).reshape(len(tallies), len(labels))
    is_multi_label = scheme.label_attribute and scheme.label_attribute.multiple
    return compute_fleiss_kappa(counts, raters=[len(answers) for answers in sentences] if is_multi_label else None)
