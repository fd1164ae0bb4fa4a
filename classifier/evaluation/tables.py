"""Formats evaluations as text, in the layout of the paper's tables."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import get_args

from classifier.card import ClassificationScores, ModelCard, ScoreEstimate
from classifier.dataset import Level
from classifier.evaluation.comparison import CROWDGOLD_SYSTEM_NAME, RequiredInput, SystemComparison, SystemResult

METRIC_TITLES = {"accuracy": "Accuracy, %", "macro_f1": "Macro-F1", "weighted_f1": "Weighted F1"}
DETAILED_SYSTEMS = ("LIBLINEAR", CROWDGOLD_SYSTEM_NAME, "RULEBASE")
GROUP_CAVEATS = {"sees the answer": " (an upper bound, not a predictor)"}


def format_model_summary(card: ModelCard) -> Iterator[str]:
    yield f"Features: {'; '.join(card.features.names)}."
    for level, report in card.levels.items():
        sizes = ", ".join(f"{size:,} {part}" for part, size in report.sizes.items())
        accuracy, macro_f1 = (
            _format_estimate(report.test.accuracy, "accuracy"),
            _format_estimate(report.test.macro_f1, "macro_f1"),
        )
        yield f"{level.capitalize()}s ({sizes}): accuracy in % {accuracy}, macro-F1 {macro_f1}."


def format_evaluation_tables(evaluation: SystemComparison) -> Iterator[str]:
    card = evaluation.model
    yield f"Seed {evaluation.seed}. Scores are on the test part, with 95% intervals in brackets."
    yield from format_model_summary(card)
    level = next(iter(card.levels))
    detailed_results = [
        candidate
        for name in DETAILED_SYSTEMS
        for candidate in evaluation.results
        if (candidate.system, candidate.level) == (name, level)
    ]
    genres = list(card.levels[level].by_genre)

    def get_genre_scores(result: SystemResult) -> list[ClassificationScores]:
        return [*result.by_genre.values(), result.scores]

    yield f"\nTable 5. F1 by label and genre, % ({level}s; - where the test part has no such item)"
    rows = [["", *genres, "all"]]
    for result in detailed_results:
        rows.append([f"{result.system}: {result.needs}"])
        for label in card.labels:
            cells = (scores.by_label[label] for scores in get_genre_scores(result))
            rows.append([f"  {label}", *(f"{100 * cell.f1:.1f}" if cell.items else "-" for cell in cells)])
    yield from _align_columns(rows)
    for table_level in card.levels:
        yield f"\nTable 6. Systems on {table_level}s"
        yield from _format_system_table([evaluation], table_level)
    yield f"\nTable 7. Accuracy by genre, % ({level}s)"
    rows = [["", *genres, "all"]]
    rows += [
        [
            f"{result.system}: {result.needs}",
            *(_format_estimate(scores.accuracy, "accuracy") for scores in get_genre_scores(result)),
        ]
        for result in detailed_results
    ]
    yield from _align_columns(rows)


def format_mean_tables(evaluations: Sequence[SystemComparison]) -> Iterator[str]:
    seeds = ", ".join(str(evaluation.seed) for evaluation in evaluations)
    for level in evaluations[0].model.levels:
        yield f"\nMean over seeds {seeds} on {level}s, with the lowest and the highest in brackets"
        yield from _format_system_table(evaluations, level)


def compute_mean_estimate(results: Sequence[SystemResult], metric: str) -> ScoreEstimate:
    values = [getattr(result.scores, metric).value for result in results]
    return ScoreEstimate(fmean(values), min(values), max(values))


def _format_system_table(evaluations: Sequence[SystemComparison], level: Level) -> Iterator[str]:
    runs = list(zip(*(evaluation.results for evaluation in evaluations), strict=True))
    rows = [["", *METRIC_TITLES.values()]]
    for required_input in get_args(RequiredInput):
        if group := [run for run in runs if (run[0].level, run[0].needs) == (level, required_input)]:
            rows.append([required_input.capitalize() + GROUP_CAVEATS.get(required_input, "")])
        for run in group:
            estimates = {
                name: compute_mean_estimate(run, name) if run[1:] else getattr(run[0].scores, name)
                for name in METRIC_TITLES
            }
            rows.append(
                [f"  {run[0].system}", *(_format_estimate(estimate, name) for name, estimate in estimates.items())]
            )
    return _align_columns(rows)


def _format_estimate(estimate: ScoreEstimate, metric: str) -> str:
    if metric == "accuracy":
        return f"{100 * estimate.value:.1f} [{100 * estimate.low:.1f}, {100 * estimate.high:.1f}]"
    return f"{estimate.value:.3f} [{estimate.low:.3f}, {estimate.high:.3f}]"


def _align_columns(rows: list[list[str]]) -> Iterator[str]:
    """Yield `rows` as aligned lines. A row of one cell is a heading, and does not affect the column widths."""
    widths = [max(map(len, column)) for column in zip(*(row for row in rows if row[1:]), strict=True)]
    for first, *cells in rows:
        yield "   ".join([first.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
