import json
import statistics
from random import Random

import pytest
from msgspec.structs import replace

from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.scoring.metrics.accumulator import MAX_GENRES, compute_label_metrics
from crowdgold_core.scoring.metrics.records import MetricsRecord
from crowdgold_core.scoring.metrics.reference_annotation import (
    ReferenceAnnotation,
    ReferenceReader,
    detect_reference_annotation,
)
from crowdgold_core.scoring.metrics.tables import build_metrics_tables
from crowdgold_core.scoring.outcome import TrustedJudgment, resolve_outcome

SCHEME = load_scheme("plutchik8")
LABELS = SCHEME.labels
FLEISS_1971 = """444444 222555 233335 555555 222444 113333 333355 113334 114444 555555 144444 124444 222333 144444
224445 333335 111455 111112 224444 133555 555555 244444 224555 114444 144445 222224 111155 224444 133333 555555"""


def build_record(votes, *, target=None, genre="", weights=None, scheme=SCHEME, **record_fields):
    weights = weights or [1.0] * len(votes)
    judgments = [
        TrustedJudgment(index, build_label_answer(scheme, *vote.split("|")), weights[index], False)
        for index, vote in enumerate(votes)
    ]
    return MetricsRecord(genre, resolve_outcome(scheme, judgments, target or len(votes)), **record_fields)


def parse_rating_records(rows):
    return [build_record([LABELS[int(digit)] for digit in row if digit != "."]) for row in rows.split()]


def get_table_rows(metrics, name):
    return build_metrics_tables(metrics)[name].rows


def generate_records(rng, count):
    return [
        build_record(
            rng.choices(LABELS[:4], [5, 3, 1, 1], k=rng.randint(1, 5)),
            target=3,
            genre=rng.choice(["blog", "news", ""]),
            finished_at=rng.randint(1_000, 1_100),
            columns={"old": rng.choice(["joy", "Trust", "love", ""]), "joy": rng.random(), "trust": rng.random()},
        )
        for _ in range(count)
    ]


def test_metrics_match_published_agreement_values():
    assert compute_label_metrics(SCHEME, parse_rating_records(FLEISS_1971))["fleiss_kappa"]["value"] == 0.430245
    krippendorff_records = parse_rating_records("11.1 2232 3333 3333 2222 1234 4444 1121 2222 .555 ..11 ..3.")
    assert compute_label_metrics(SCHEME, krippendorff_records)["krippendorff_alpha"]["value"] == 0.743421


def test_kappa_uses_counted_votes_and_alpha_uses_all_valid_votes():
    metrics = compute_label_metrics(
        SCHEME, [build_record(["joy", "joy", "fear"], target=2), build_record(["fear", "fear"])]
    )
    assert metrics["fleiss_kappa"]["value"] == 1
    # Observed disagreement is 2/5, and expected disagreement is 2 * 2 * 3 / (5 * 4).
    assert metrics["krippendorff_alpha"]["value"] == pytest.approx(1 / 3, abs=1e-6)


def test_acc2_table_matches_published_values():
    split = ["fear", "joy", "anger"]
    records = [build_record(["joy", "joy", "fear"])] * 104 + [build_record(split, weights=[0.8, 0.9, 0.7])] * 2
    records += [build_record(["surprise"] * 3)] * 29 + [
        build_record(["surprise", "joy", "fear"], weights=[1, 0.8, 0.8])
    ] * 2
    rows = {
        row[0]: row[1:]
        for row in get_table_rows(
            compute_label_metrics(SCHEME, [*records, build_record(["fear"], target=3)]), "acc2-by-label"
        )
    }
    assert rows["joy"] == [106, 104, 98.11]
    assert rows["surprise"] == [31, 29, 93.55]
    assert rows["fear"] == [0, 0, None]
    assert rows["mean over labels"][-1] == 95.83
    assert rows["all items"] == [137, 133, 97.08]


def test_labels_by_genre_includes_only_decided_items():
    records = [
        build_record(["joy"] * 2, genre="blog"),
        build_record(["joy"] * 2),
        build_record(["joy", "fear"], genre="blog"),
    ]
    table = build_metrics_tables(compute_label_metrics(SCHEME, records))["labels-by-genre"]
    assert [(row[0], row[1], row[-1]) for row in table.rows] == [("(none)", 1, 1), ("blog", 1, 1), ("(all)", 2, 2)]


@pytest.mark.parametrize("records", [[], [build_record(["joy"], target=3)], [build_record(["joy"] * 3)] * 5])
def test_undefined_metric_is_null_with_reason(records):
    metrics = compute_label_metrics(
        SCHEME, records, reference=ReferenceAnnotation(scores={"joy": "joy", "fear": "fear"})
    )
    for name in ("fleiss_kappa", "krippendorff_alpha"):
        assert metrics[name]["value"] is None
        assert metrics[name]["undefined"]
    json.dumps([metrics, [table.rows for table in build_metrics_tables(metrics).values()]], allow_nan=False)


@pytest.mark.parametrize("seed", range(4))
def test_metrics_are_order_invariant_and_slices_sum_to_total(seed):
    rng, reference = (
        Random(seed),
        [ReferenceAnnotation("old"), ReferenceAnnotation(scores={"joy": "joy", "trust": "trust"})][seed % 2],
    )
    records = generate_records(rng, 300)
    metrics = compute_label_metrics(SCHEME, records, reference=reference)
    rng.shuffle(records)
    assert json.dumps(compute_label_metrics(SCHEME, records, reference=reference)) == json.dumps(metrics)
    for slices in (metrics["over_time"], metrics["genres"].values()):
        assert sum(entry["fleiss_kappa"]["items"] for entry in slices) == metrics["fleiss_kappa"]["items"]
    blog = compute_label_metrics(SCHEME, [entry for entry in records if entry.genre == "blog"], reference=reference)
    assert metrics["genres"]["blog"] == {name: blog[name] for name in metrics["genres"]["blog"]}
    window = metrics["over_time"][2]
    window_metrics = compute_label_metrics(
        SCHEME, [record for record in records if window["since"] <= record.finished_at <= window["until"]]
    )
    assert window["krippendorff_alpha"] == window_metrics["krippendorff_alpha"]


def test_metrics_use_only_audit_items_under_adaptive_policy():
    audit = [build_record(["joy"] * 3, audit=True), build_record(["fear"] * 3, audit=True)]
    metrics = compute_label_metrics(SCHEME, [*audit, build_record(["joy", "fear", "joy"])], audit_only=True)
    assert (metrics["fleiss_kappa"]["value"], metrics["fleiss_kappa"]["items"], metrics["agreed"]) == (1, 2, 3)


def test_metrics_compare_with_reference_label_column():
    cells = {("joy", "joy"): 20, ("joy", "no-emotion"): 5, ("noemotion", "joy"): 10, ("No emotion", "no-emotion"): 15}
    records = [
        build_record([current_label] * 2, columns={"old": reference_label})
        for (reference_label, current_label), n in cells.items()
        for _ in range(n)
    ]
    metrics = compute_label_metrics(
        SCHEME, [*records, build_record(["fear"] * 2, columns={"old": " "})], reference=ReferenceAnnotation("old")
    )
    # Observed 0.7, and by chance 0.5 * 0.6 + 0.5 * 0.4.
    assert metrics["earlier"]["cohen_kappa"]["value"] == pytest.approx(0.4)
    assert get_table_rows(metrics, "beside-earlier")[0][:4] == ["(all)", "joy", 100, 0.4]
    rows = {row[1]: (row[2], row[-3], row[-1]) for row in get_table_rows(metrics, "confusion-with-earlier")}
    assert rows == {"joy": (80, 20, 25), "no-emotion": (40, 60, 25)}


def test_metrics_correlate_reference_scores_with_vote_ratios():
    records = generate_records(Random(1), 60)
    metrics = compute_label_metrics(
        SCHEME, records, reference=ReferenceAnnotation(scores={"trust": "trust", "joy": "joy"})
    )
    vote_ratios = [record.outcome.decision.votes.get("joy", 0) / len(record.outcome.counted) for record in records]
    expected = statistics.correlation([record.columns["joy"] for record in records], vote_ratios)
    assert metrics["earlier"]["by_label"]["joy"]["value"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("joy", "fear", "label"),
    [
        ("9", "10", "fear"),
        ("5", "5.0", "(tie)"),
        ("0", "0", "(none)"),
        ("3", "", ""),
        ("nan", "1", ""),
        ("1e999", "1", ""),
    ],
)
def test_reference_label_is_highest_scoring_label(joy, fear, label):
    assert (
        ReferenceReader(SCHEME, ReferenceAnnotation(scores={"joy": "a", "fear": "b"})).parse_label(
            {"a": joy, "b": fear}
        )
        == label
    )


def test_reference_annotation_columns_are_detected():
    sample = [{"split": "test", "Joy": "3", "Fear": "0", "anger": "yes", "tag": "noemotion"}]
    assert detect_reference_annotation(SCHEME, list(sample[0]), sample) == ReferenceAnnotation(
        scores={"joy": "Joy", "fear": "Fear"}
    )
    assert detect_reference_annotation(SCHEME, ["split", "Joy", "tag"], sample) == ReferenceAnnotation("tag")
    assert not detect_reference_annotation(SCHEME, ["split"], sample)


def test_metrics_cap_high_cardinality_genres_and_reference_labels():
    records = [build_record(["joy"] * 2, genre=f"g{n}", columns={"id": n}) for n in range(100)]
    metrics = compute_label_metrics(SCHEME, records, reference=ReferenceAnnotation("id"))
    assert metrics["genres"]["(others)"]["agreed"] == 100 - MAX_GENRES
    assert metrics["earlier"]["confusion"]["(others)"]["joy"] == 70


def test_metrics_count_each_multi_label_selection():
    layer = SCHEME.layers[0]
    multi_label_scheme = replace(
        SCHEME, layers=(replace(layer, attributes=(replace(layer.attributes[0], multiple=True),)),)
    )
    metrics = compute_label_metrics(
        multi_label_scheme,
        [
            build_record(["joy|fear"] * 2, scheme=multi_label_scheme),
            build_record(["joy"] * 2, scheme=multi_label_scheme),
        ],
    )
    assert (metrics["agreed"], metrics["labels"]["joy"], metrics["labels"]["fear"]) == (2, 2, 1)
    assert metrics["fleiss_kappa"]["value"] == 1
