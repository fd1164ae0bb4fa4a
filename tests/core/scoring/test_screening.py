from random import Random
from statistics import fmean, median

import pytest

from crowdgold_core.scoring.screening import ScreenedJudgment, ScreeningFinding, ScreeningRules, screen_worker
from tests.helpers.worker_simulation import simulate_worker

RULES = ScreeningRules("default", 70, guess_accuracy=0.1)


def screen_hits(hits, rules=RULES):
    """Screen `hits`, each a kind and a string of grades: + for correct gold, - for a miss, . for a real item."""
    credits = {"+": 1000, "-": 0, ".": None}
    grades = [(credits[grade], kind) for kind, hit_grades in hits for grade in hit_grades]
    judgments = [ScreenedJudgment(number, credit, kind) for number, (credit, kind) in enumerate(grades)]
    graded = [credit for credit, _ in grades if credit is not None]
    return screen_worker(rules, judgments, sum(graded), len(graded))


ACCURATE_HISTORY = [("quiz", "+++++"), *[("work", "..+..")] * 40]


@pytest.mark.parametrize(
    ("later_hits", "expected"),
    [
        ([], ScreeningFinding.CLEAR),
        ([("work", "..-..")], ScreeningFinding.SUSPECTED_ACCURACY_DROP),
        ([("work", "..-.."), ("probe", "++-++")], ScreeningFinding.CLEAR),
        ([("work", "..-.."), ("probe", "--+--")], ScreeningFinding.ACCURACY_DROP),
        ([("work", "..-.."), ("probe", "+++++")] * 4, ScreeningFinding.ACCURACY_DROP),
        ([("work", "..+.."), ("work", "..-..")] * 10, ScreeningFinding.ACCURACY_DROP),
    ],
)
def test_screen_worker_probes_after_miss_and_detects_accuracy_drop(later_hits, expected):
    assert screen_hits(ACCURATE_HISTORY + later_hits) == expected


@pytest.mark.parametrize(
    ("later_hits", "expected"),
    [
        ([], ScreeningFinding.CONSTANT_ANSWER),
        ([("check", "aaaaa", "++++-")], ScreeningFinding.CONSTANT_ANSWER),
        ([("check", "aaaab", "+++++")], ScreeningFinding.SUSPECTED_CONSTANT_ANSWER),
        ([("check", "aaaab", "+++++"), ("probe", "aabab", "+++++")], ScreeningFinding.CLEAR),
        ([("check", "aaaab", "+++++"), ("probe", "aaaaa", "++-++")], ScreeningFinding.PERSISTENT_CONSTANT_ANSWER),
    ],
)
def test_screen_worker_continues_a_constant_run_across_a_check(later_hits, expected):
    hits = [("quiz", "aaaaa", "++++-"), ("probe", "aaaaa", "+-+-+"), *later_hits]
    judgments = [
        ScreenedJudgment(answer, 1000 * (grade == "+"), kind)
        for kind, answers, grades in hits
        for answer, grade in zip(answers, grades, strict=True)
    ]
    assert screen_worker(RULES, judgments, sum(each.credit for each in judgments), len(judgments)) == expected


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        (["quiz"] + ["work"] * 5, ScreeningFinding.SUSPECTED_CONSTANT_ANSWER),  # the pool could give no follow-up
        (["quiz"] + ["work"] * 4 + ["probe"], ScreeningFinding.CONSTANT_ANSWER),
        (["work"] * 6, ScreeningFinding.CONSTANT_ANSWER),  # under Documents
    ],
)
def test_three_misses_of_a_constant_answer_taint_only_after_a_follow_up(kinds, expected):
    credits = ([1000] * 9 + [0]) * 3
    judgments = [ScreenedJudgment("a", credit, kinds[index // 5]) for index, credit in enumerate(credits)]
    assert screen_worker(RULES, judgments, sum(credits), len(credits)) == expected


@pytest.mark.parametrize("rules", [RULES._replace(policy="paper"), RULES._replace(threshold=0)])
def test_screen_worker_returns_clear_when_disabled(rules):
    assert screen_hits([*ACCURATE_HISTORY, ("work", "-----" * 3)], rules) == ScreeningFinding.CLEAR


@pytest.mark.parametrize("label_count", [2, 10])
def test_screening_rarely_stops_accurate_workers_within_60_gold(label_count):
    rng = Random(label_count)
    assert fmean(simulate_worker("default", label_count, 0.85, 60, rng).stopped for _ in range(600)) <= 0.05


@pytest.mark.parametrize("random_hit_count", [3, 4, 6, 12])
@pytest.mark.parametrize("accuracy", [0.85, 1])
def test_screening_counts_at_most_two_random_hits_at_median(accuracy, random_hit_count):
    rng = Random(random_hit_count)
    results = [simulate_worker("default", 10, accuracy, 200, rng, 40, random_hit_count) for _ in range(100)]
    assert median(result.counted_random_hits for result in results if result.random_hits) <= 2


def test_screen_worker_never_taints_clear_worker_without_miss():
    """HIT submission relies on this to skip screening."""
    rng = Random(1)
    rules = RULES._replace(guess_accuracy=0.5)
    for _ in range(60):
        judgments, finding, bias = [], ScreeningFinding.CLEAR, rng.choice([0.5, 0.9, 0.99])
        for number in range(45):
            kind, is_miss = "work" if number else "quiz", rng.random() < 0.12
            credits = rng.sample([1000 * (not is_miss), *[None if number else 1000] * 4], 5)
            judgments += [ScreenedJudgment(rng.random() < bias, credit, kind) for credit in credits]
            graded = [judgment.credit for judgment in judgments if judgment.credit is not None]
            was_clear = finding == ScreeningFinding.CLEAR
            finding = screen_worker(rules, judgments, sum(graded), len(graded))
            assert is_miss or not was_clear or not finding.taints
