"""Computes the metrics in one pass.

The keys for the whole project, and under `genres` for each genre, are `judged`, `agreed`, `labels` (item count per
label), `acc2`, `fleiss_kappa`, `krippendorff_alpha`, and `earlier` if there is a reference annotation. The whole
project also has `decided` (item count per decision method), `by_label`, `pairs`, `over_time` and `sentences`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import msgspec

from crowdgold_core.schemes.answers import get_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.agreement import AgreementEstimate
from crowdgold_core.scoring.metrics.acc2 import Acc2Accumulator
from crowdgold_core.scoring.metrics.records import NO_GENRE, OTHERS, Metrics, MetricsRecord
from crowdgold_core.scoring.metrics.reference_annotation import ReferenceAnnotation
from crowdgold_core.scoring.metrics.reference_comparison import ReferenceComparison
from crowdgold_core.scoring.metrics.serialization import serialize_estimate
from crowdgold_core.scoring.metrics.vote_patterns import VoteAccumulator

MAX_GENRES = 30  # rarer ones are counted together
NOT_LABEL_SCHEME_REASON = "This scheme is more than one label an item, so agreement is measured for each of its parts."


def compute_label_metrics(
    scheme: Scheme,
    records: Iterable[MetricsRecord],
    *,
    reference: ReferenceAnnotation | None = None,
    audit_only: bool = False,
) -> Metrics:
    """Compute the metrics of `records`.

    With `audit_only`, agreement is measured only on audit items, since the others' judgment counts depend on their
    answers.
    """
    accumulator = MetricsAccumulator(scheme, reference, audit_only=audit_only)
    for record in records:
        accumulator.add_record(record)
    return accumulator.compute_metrics()


class MetricsAccumulator:
    def __init__(self, scheme: Scheme, reference: ReferenceAnnotation | None, *, audit_only: bool) -> None:
        self._scheme, self._earlier, self._audit_only = scheme, reference, audit_only
        self._judged, self._agreed, self._decided = Counter[str](), Counter[str](), Counter[str]()
        self._labelled = Counter[tuple[str, str]]()
        self._sentences: dict[str, Counter[str]] = defaultdict(Counter)
        self._acc2, self._votes = Acc2Accumulator(scheme.labels), VoteAccumulator(scheme)
        self._comparison = ReferenceComparison(scheme, reference) if reference and scheme.labels else None

    def add_record(self, record: MetricsRecord) -> None:
        genre, outcome = record.genre or NO_GENRE, record.outcome
        self._judged[genre] += 1
        if outcome.answer is not None:
            self._agreed[genre] += 1
            self._decided[outcome.how] += 1
            for label in get_labels(self._scheme, outcome.answer):
                self._labelled[genre, label] += 1
                if record.sentence_label:
                    self._sentences[record.sentence_label][label] += 1
        is_measured = bool(self._scheme.labels) and (record.audit or not self._audit_only)
        if is_measured:
            self._acc2.add_outcome(genre, outcome)
            self._votes.add_record(genre, record)
        if self._comparison:
            self._comparison.add_record(genre, record, measured=is_measured)

    def compute_metrics(self) -> Metrics:
        labels, attribute = self._scheme.labels, self._scheme.label_attribute
        genres_by_size = sorted(self._judged, key=lambda genre: (-self._judged[genre], genre))
        genres = {genre: {genre} for genre in sorted(genres_by_size[:MAX_GENRES])}
        if rare_genres := set(genres_by_size[MAX_GENRES:]):
            genres[OTHERS] = rare_genres | genres.get(OTHERS, set())
        sentence_labels = [label for label in labels if label in self._sentences]
        sentence_labels += sorted(self._sentences.keys() - set(labels))
        return {
            **self._compute_section(set(genres_by_size)),
            "audit_only": self._audit_only,
            "ticks": bool(attribute and attribute.multiple),
            "earlier_from": msgspec.to_builtins(self._earlier) if self._comparison else None,
            "decided": dict(sorted(self._decided.items())),
            "genres": {name: self._compute_section(members) for name, members in genres.items()},
            "by_label": self._votes.compute_by_label() if labels else {},
            "pairs": self._votes.count_pairs() if labels else {},
            "over_time": self._votes.compute_over_time(),
            "sentences": {row: {label: self._sentences[row][label] for label in labels} for row in sentence_labels},
        }

    def _compute_section(self, genres: Collection[str]) -> Metrics:
        labels = dict.fromkeys(self._scheme.labels, 0)
        for (genre, label), count in self._labelled.items():
            labels[label] += count * (genre in genres)
        undefined = dict.fromkeys(
            ("fleiss_kappa", "krippendorff_alpha"),
            serialize_estimate(AgreementEstimate(None, undefined=NOT_LABEL_SCHEME_REASON)),
        )
        return {
            "judged": sum(self._judged[genre] for genre in genres),
            "agreed": sum(self._agreed[genre] for genre in genres),
            "labels": labels,
            "acc2": self._acc2.compute_metrics(genres),
            **(self._votes.compute_overall(genres) if labels else undefined),
            "earlier": self._comparison.compute_metrics(genres) if self._comparison else None,
        }
