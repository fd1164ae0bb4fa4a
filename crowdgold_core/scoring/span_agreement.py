"""Agreement on spans, links and their attributes, accumulated per item in constant memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from crowdgold_core.schemes.answers import Answer, Range
from crowdgold_core.schemes.scheme import Attribute, Scheme
from crowdgold_core.scoring.agreement import AgreementEstimate, compute_fleiss_kappa, compute_krippendorff_alpha
from crowdgold_core.scoring.matching import match_overlapping_spans
from crowdgold_core.scoring.merging import cluster_marks
from crowdgold_core.scoring.unitizing import UnitizingAccumulator
from crowdgold_core.scoring.votes import MarkVote, VoteValue, extract_votes

# Up to this many annotators, F1 is the mean over annotator pairs. In a larger crowd two workers share too few items for
# a per-pair metric, so the marks of all pairs are pooled.
MAX_TEAM_SIZE = 12
MatchCounts = Counter[tuple[str, str]]  # by layer and what is counted
AnnotatorPair = tuple[int, int]


@dataclass(frozen=True)
class SpanMetrics:
    marks: int
    exact_f1: float | None
    overlap_f1: float | None
    unitizing_alpha: float | None


@dataclass(frozen=True)
class LinkMetrics:
    marks: int
    f1: float | None
    f1_given_ends: float | None  # among links whose ends both annotators marked


@dataclass(frozen=True)
class AttributeMetrics:
    layer: str
    attribute: str
    matched: int  # marks that two or more made, on which alone it is measured
    fleiss_kappa: AgreementEstimate
    krippendorff_alpha: AgreementEstimate
    unset_ratio: float  # of the values that annotators gave to the matched marks


@dataclass(frozen=True)
class AnnotatorPairMetrics:
    annotators: AnnotatorPair
    items: int
    exact_f1: float | None
    overlap_f1: float | None
    link_f1: float | None


@dataclass(frozen=True)
class SpanAgreement:
    items: int  # with two judgments or more
    pooled: bool
    spans: SpanMetrics
    links: LinkMetrics
    span_layers: dict[str, SpanMetrics]
    link_layers: dict[str, LinkMetrics]
    attributes: list[AttributeMetrics]
    pairs: list[AnnotatorPairMetrics]  # of a team only


def compute_span_agreement(scheme: Scheme, items: Iterable[tuple[int, Mapping[int, Answer]]]) -> SpanAgreement:
    """Compute agreement over `items`, each of which is a text length and every annotator's answer."""
    accumulator = _SpanAgreementAccumulator(scheme)
    for length, answers in items:
        if len(answers) > 1:
            accumulator.add_item(length, dict(sorted(answers.items())))
    return accumulator.compute_metrics()


class _SpanAgreementAccumulator:
    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.items = 0
        self.marks: Counter[str] = Counter()
        self.annotators: set[int] = set()
        self.pooled: MatchCounts = Counter()
        self.by_pair: dict[AnnotatorPair, MatchCounts] = defaultdict(Counter)
        self.unitizing = UnitizingAccumulator()
        self.choices: dict[tuple[str, int], Counter[tuple[VoteValue, ...]]] = defaultdict(Counter)
        self.listed = {
            layer.name: [index for index, attribute in enumerate(layer.compared_attributes) if attribute.values]
            for layer in scheme.layers
        }

    def add_item(self, length: int, by_annotator: Mapping[int, Answer]) -> None:
        self.items += 1
        answers = list(by_annotator.values())
        votes = [extract_votes(self.scheme, answer) for answer in answers]
        self.marks.update(mark.layer for answer in answers for mark in answer)
        if len(self.annotators) <= MAX_TEAM_SIZE:
            self.annotators.update(by_annotator)
        for (first_annotator, first_votes), (second_annotator, second_votes) in combinations(
            zip(by_annotator, votes, strict=True), 2
        ):
            count_keys = self.compare_votes(first_votes, second_votes)
            self.pooled.update(count_keys)
            if len(self.annotators) <= MAX_TEAM_SIZE:
                self.by_pair[first_annotator, second_annotator].update([*count_keys, ("", "items")])

        ranges_by_annotator: list[dict[str, list[Range]]] = [defaultdict(list) for _ in answers]
        for ranges, answer in zip(ranges_by_annotator, answers, strict=True):
            for mark in answer:
                ranges[mark.layer] += mark.ranges
        self.unitizing.add_item(length, ranges_by_annotator)

        for cluster in cluster_marks(answers, votes):
            if len(cluster) > 1:
                cluster_votes = [votes[annotator][index] for annotator, index in cluster.items()]
                layer = cluster_votes[0].position.layer
                for index in self.listed[layer]:
                    self.choices[layer, index][
                        tuple(sorted((vote.values[index] for vote in cluster_votes), key=hash))
                    ] += 1

    def compare_votes(self, first_votes: Sequence[MarkVote], second_votes: Sequence[MarkVote]) -> list[tuple[str, str]]:
        first_positions, second_positions = (
            Counter(vote.position for vote in first_votes),
            Counter(vote.position for vote in second_votes),
        )
        exact_layers = [position.layer for position in (first_positions & second_positions).elements()]
        spans = ([vote for vote in votes if not vote.position.ends] for votes in (first_votes, second_votes))
        overlap_layers = exact_layers if first_positions == second_positions else _list_overlap_layers(*spans)
        count_keys = [(layer, "exact") for layer in exact_layers] + [(layer, "overlap") for layer in overlap_layers]
        for votes, opposite in ((first_votes, second_positions), (second_votes, first_positions)):
            for position, _ in votes:
                count_keys.append((position.layer, "made"))
                if all(end in opposite for _, end in position.ends):
                    count_keys.append((position.layer, "joinable"))
        return count_keys

    def compute_metrics(self) -> SpanAgreement:
        is_pooled = len(self.annotators) > MAX_TEAM_SIZE
        match_counts = [self.pooled] if is_pooled else list(self.by_pair.values())
        spans, links = ([layer.name for layer in self.scheme.layers if layer.kind == kind] for kind in ("span", "link"))

        def compute_span_metrics(layers: Sequence[str]) -> SpanMetrics:
            exact, overlap = (
                _compute_mean_f1(match_counts, layers, "exact"),
                _compute_mean_f1(match_counts, layers, "overlap"),
            )
            return SpanMetrics(
                sum(self.marks[layer] for layer in layers), exact, overlap, self.unitizing.compute_alpha(layers)
            )

        def compute_link_metrics(layers: Sequence[str]) -> LinkMetrics:
            f1_given_ends = _compute_mean_f1(match_counts, layers, "exact", denominator_key="joinable")
            return LinkMetrics(
                sum(self.marks[layer] for layer in layers),
                _compute_mean_f1(match_counts, layers, "exact"),
                f1_given_ends,
            )

        attributes = [
            _compute_attribute_metrics(layer.name, attribute, rows)
            for layer in self.scheme.layers
            for index, attribute in enumerate(layer.compared_attributes)
            if (rows := self.choices.get((layer.name, index))) and any(map(any, rows))
        ]
        pairs = [
            AnnotatorPairMetrics(
                pair,
                pair_counts["", "items"],
                _compute_mean_f1([pair_counts], spans, "exact"),
                _compute_mean_f1([pair_counts], spans, "overlap"),
                _compute_mean_f1([pair_counts], links, "exact"),
            )
            for pair, pair_counts in ([] if is_pooled else sorted(self.by_pair.items()))
        ]
        span_layers = {name: compute_span_metrics([name]) for name in spans if self.marks[name]}
        link_layers = {name: compute_link_metrics([name]) for name in links if self.marks[name]}
        return SpanAgreement(
            self.items,
            is_pooled,
            compute_span_metrics(spans),
            compute_link_metrics(links),
            span_layers,
            link_layers,
            attributes,
            pairs,
        )


def _list_overlap_layers(first_votes: Sequence[MarkVote], second_votes: Sequence[MarkVote]) -> list[str]:
    return [first_votes[index].position.layer for index, _ in match_overlapping_spans(first_votes, second_votes)]


def _compute_mean_f1(
    match_counts: Iterable[MatchCounts], layers: Sequence[str], numerator_key: str, denominator_key: str = "made"
) -> float | None:
    scores = [
        2 * sum(pair_counts[layer, numerator_key] for layer in layers) / mark_count
        for pair_counts in match_counts
        if (mark_count := sum(pair_counts[layer, denominator_key] for layer in layers))
    ]
    return fmean(scores) if scores else None


def _compute_attribute_metrics(
    layer: str, attribute: Attribute, rows: Counter[tuple[VoteValue, ...]]
) -> AttributeMetrics:
    """Compute kappa and alpha for `attribute`. An unset optional attribute counts as a separate value."""
    value_counts = [
        Counter(option for choice in row for option in (choice if isinstance(choice, frozenset) else [choice]))
        for row in rows
    ]
    values = list({value: None for row in value_counts for value in row})
    counts = [[row[value] for value in values] for row in value_counts]
    raters, times = [len(row) for row in rows] if attribute.multiple else None, list(rows.values())
    kappa, alpha = (
        measure(counts, raters=raters, times=times) for measure in (compute_fleiss_kappa, compute_krippendorff_alpha)
    )
    value_count = sum(len(row) * mark_count for row, mark_count in rows.items())
    unset_count = sum(mark_count for row, mark_count in rows.items() for choice in row if not choice)
    return AttributeMetrics(layer, attribute.name, rows.total(), kappa, alpha, unset_count / max(value_count, 1))
