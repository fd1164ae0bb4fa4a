"""Merges several annotators' marks on one text: the marks that at least two made, and the unresolved ties."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from crowdgold_core.schemes.answers import LABEL_SEPARATOR, Answer, Mark
from crowdgold_core.schemes.scheme import Attribute, Scheme
from crowdgold_core.schemes.validation import compute_canonical_order, reorder_marks
from crowdgold_core.scoring.matching import (
    MAX_MARKS_PER_POSITION,
    count_equal_values,
    group_by_position,
    match_greedily,
)
from crowdgold_core.scoring.votes import MarkPosition, MarkVote, VoteValue, extract_votes

# Equivalent marks: maps each annotator to the mark's index in their answer.
MarkCluster = dict[int, int]


class AttributeTie(Struct, frozen=True):
    mark: int  # its index in the merged answer, where the attribute is omitted
    attribute: str
    values: tuple[str, ...]  # the tied values; "" stands for leaving it unset


class MergedAnswer(Struct, frozen=True):
    answer: Answer
    makers: tuple[tuple[int, ...], ...]  # for each mark of `answer`, the judgments that contain it
    ties: tuple[AttributeTie, ...]
    lone: tuple[tuple[int, int], ...]  # (judgment index, mark index) of each omitted mark


def merge_answers(scheme: Scheme, answers: Sequence[Answer]) -> MergedAnswer:
    """Merge `answers`, keeping each mark that at least two of them contain."""
    votes = [extract_votes(scheme, answer) for answer in answers]
    clusters = cluster_marks(answers, votes)
    cluster_by_member = {
        member: cluster_index for cluster_index, cluster in enumerate(clusters) for member in cluster.items()
    }
    ends = {
        cluster_index: _select_majority_ends(cluster, answers, cluster_by_member)
        for cluster_index, cluster in enumerate(clusters)
        if len(cluster) >= 2
    }
    while dangling := [
        cluster_index
        for cluster_index, cluster_ends in ends.items()
        if not all(end in ends for end in cluster_ends.values())
    ]:
        for cluster_index in dangling:
            del ends[cluster_index]

    new_indexes = {cluster_index: index for index, cluster_index in enumerate(ends)}
    kept_clusters = [clusters[cluster_index] for cluster_index in ends]
    # References name marks by id, and each annotator had their own ids.
    ids = [f"#{index}" if scheme.has_references else "" for index in range(len(kept_clusters))]
    id_by_position = {
        votes[annotator][index].position: name
        for cluster, name in zip(kept_clusters, ids, strict=True)
        for annotator, index in cluster.items()
    }
    marks, ties = [], []
    for cluster_index, cluster in zip(ends, kept_clusters, strict=True):
        members = [(answers[annotator][index], votes[annotator][index]) for annotator, index in cluster.items()]
        attributes, tied = _merge_attributes(scheme, members, id_by_position)
        mark_ends = {name: new_indexes[end] for name, end in ends[cluster_index].items()}
        marks.append(
            Mark(
                members[0][0].layer,
                attributes,
                members[0][1].position.ranges,
                mark_ends,
                id=ids[new_indexes[cluster_index]],
            )
        )
        ties.append([AttributeTie(0, name, values) for name, values in tied.items()])

    order = compute_canonical_order(scheme, marks)
    return MergedAnswer(
        reorder_marks(marks, order),
        tuple(tuple(sorted(kept_clusters[old_index])) for old_index in order),
        tuple(replace(tie, mark=new_index) for new_index, old_index in enumerate(order) for tie in ties[old_index]),
        tuple(sorted(member for member, cluster_index in cluster_by_member.items() if cluster_index not in ends)),
    )


def cluster_marks(answers: Sequence[Answer], votes: Sequence[Sequence[MarkVote]]) -> list[MarkCluster]:
    """Group the equivalent marks of `answers` into clusters. Every mark is in exactly one."""
    marks_by_position: dict[MarkPosition, list[tuple[int, list[int]]]] = defaultdict(list)
    for annotator, annotator_votes in enumerate(votes):
        for position, indexes in group_by_position(annotator_votes).items():
            marks_by_position[position].append((annotator, indexes))
    links: dict[tuple[int, int], set[MarkPosition]] = defaultdict(set)
    for annotator, answer in enumerate(answers):
        for mark, vote in zip(answer, votes[annotator], strict=True):
            for end in mark.ends.values():
                links[annotator, end].add(vote.position)

    def compute_similarity(annotator: int, index: int, cluster: MarkCluster) -> int:
        return sum(
            len(links[annotator, index] & links[other_annotator, other_index]) * 10
            + count_equal_values(votes[annotator][index], votes[other_annotator][other_index])
            for other_annotator, other_index in cluster.items()
        )

    clusters = []
    for annotators in marks_by_position.values():
        # If a span has two marks, each joins the cluster with the most similar links and attribute values.
        (first_annotator, indexes), *others = sorted(annotators, key=lambda entry: -len(entry[1]))
        position_clusters = [{first_annotator: index} for index in indexes]
        for annotator, annotator_indexes in others:
            pairs = list(zip(annotator_indexes, range(len(position_clusters)), strict=False))
            if 1 < len(position_clusters) <= MAX_MARKS_PER_POSITION:
                pairs = match_greedily(
                    [
                        (compute_similarity(annotator, index, candidate), index, candidate_index)
                        for index in annotator_indexes
                        for candidate_index, candidate in enumerate(position_clusters)
                    ]
                )
            for index, cluster_index in pairs:
                position_clusters[cluster_index][annotator] = index
        clusters += position_clusters
    return clusters


def _select_majority_ends(
    cluster: MarkCluster, answers: Sequence[Answer], cluster_by_member: dict[tuple[int, int], int]
) -> dict[str, int]:
    candidates = [
        {name: cluster_by_member[annotator, end] for name, end in answers[annotator][index].ends.items()}
        for annotator, index in cluster.items()
    ]
    return max(candidates, key=candidates.count)


def _merge_attributes(
    scheme: Scheme, members: Sequence[tuple[Mark, MarkVote]], id_by_position: dict[MarkPosition, str]
) -> tuple[dict[str, str | tuple[str, ...]], dict[str, tuple[str, ...]]]:
    """Return the attribute values on which `members` agree, and the tied values of the other attributes."""
    layer = scheme.layer[members[0][0].layer]
    values_by_attribute = {
        attribute.name: [vote.values[index] for _, vote in members]
        for index, attribute in enumerate(layer.compared_attributes)
    }
    agreed: dict[str, str | tuple[str, ...]] = {}
    tied = {}
    for attribute in layer.attributes:
        value: str | tuple[str, ...]
        if attribute.name not in values_by_attribute:  # a comment: the first one is kept
            value = next(filter(None, (mark.attributes.get(attribute.name) for mark, _ in members)), "")
        else:
            winners, is_resolved = _select_winning_values(attribute, values_by_attribute[attribute.name])
            names = tuple(_format_value(winner, id_by_position) for winner in winners)
            if not is_resolved:
                tied[attribute.name] = tuple(sorted(names))
                continue
            value = tuple(sorted(names)) if attribute.multiple else names[0]
        if value:
            agreed[attribute.name] = value
    return agreed, tied


def _select_winning_values(attribute: Attribute, choices: Sequence[VoteValue]) -> tuple[list[VoteValue], bool]:
    if attribute.multiple:
        selection_counts: Counter[VoteValue] = Counter(
            option for choice in choices if isinstance(choice, frozenset) for option in choice
        )
        agreed_options = [option for option, count in selection_counts.items() if count >= 2]
        is_resolved = bool(agreed_options) or choices.count(None) >= 2
        return (agreed_options if is_resolved else list(selection_counts)), is_resolved
    counts = Counter(choices)
    max_count = max(counts.values())
    top_choices = [choice for choice, count in counts.items() if count == max_count]
    return top_choices, len(top_choices) == 1


def _format_value(choice: VoteValue, id_by_position: dict[MarkPosition, str]) -> str:
    if isinstance(choice, tuple):
        return ", ".join(
            filter(
                None,
                (reference if isinstance(reference, str) else id_by_position.get(reference) for reference in choice),
            )
        )
    return LABEL_SEPARATOR.join(sorted(choice)) if isinstance(choice, frozenset) else choice or ""
