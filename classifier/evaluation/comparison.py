"""Evaluates every system on one split, grouped by the input that it requires for a test item."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from classifier.card import ClassificationScores, ModelCard
from classifier.dataset import Dataset, Level
from classifier.evaluation.paper_systems import PaperSystems
from classifier.evaluation.scores import compute_scores, compute_scores_by_genre
from classifier.training import train_model
from crowdgold_core.progress import ProgressCallback, ignore_progress

RequiredInput = Literal["text only", "needs people's clause labels", "sees the answer"]
CROWDGOLD_SYSTEM_NAME = "Crowdgold"


class BaselineSystem(NamedTuple):
    name: str
    needs: RequiredInput
    answer: Callable[[PaperSystems], np.ndarray]
    uses_clauses: bool = False


BASELINE_SYSTEMS = (
    BaselineSystem("Baseline (emotion words)", "text only", PaperSystems.predict_with_emotion_words),
    BaselineSystem("Naive Bayes", "text only", PaperSystems.predict_with_naive_bayes),
    BaselineSystem("Decision tree", "text only", PaperSystems.predict_with_decision_tree),
    BaselineSystem("Random forest", "text only", PaperSystems.predict_with_random_forest),
    BaselineSystem("LIBLINEAR", "text only", PaperSystems.predict_with_liblinear),
    BaselineSystem("LIBLINEAR + predicted scla", "text only", PaperSystems.predict_with_predicted_scla, True),
    BaselineSystem("LIBLINEAR + scla", "needs people's clause labels", PaperSystems.predict_with_gold_scla, True),
    BaselineSystem(
        "Commonest clause label", "needs people's clause labels", PaperSystems.predict_majority_clause_label, True
    ),
    BaselineSystem("RULEBASE", "sees the answer", PaperSystems.predict_with_rulebase, True),
)


class SystemResult(Struct, frozen=True):
    system: str
    needs: RequiredInput
    level: Level
    scores: ClassificationScores
    by_genre: dict[str, ClassificationScores]


class SystemComparison(Struct, frozen=True):
    seed: int
    model: ModelCard
    results: list[SystemResult]


def evaluate_systems(
    dataset: Dataset, seed: int, *, encoders: str = "", progress: ProgressCallback = ignore_progress
) -> SystemComparison:
    training_result = train_model(dataset, seed=seed, encoders=encoders, curve=False, progress=progress)
    card, results = training_result.model.card, []
    for level, report in card.levels.items():
        paper_systems = PaperSystems(training_result, level)
        examples = paper_systems.known.select_examples(paper_systems.known.test)
        for index, system in enumerate(BASELINE_SYSTEMS):
            has_clauses = card.features.predicted_clauses if system.needs == "text only" else len(card.levels) == 2
            if not system.uses_clauses or (level == "sentence" and has_clauses):
                progress(index, len(BASELINE_SYSTEMS), f"The paper's systems on {level}s")
                predicted = system.answer(paper_systems)
                scores = compute_scores(examples, predicted, card.labels)
                results.append(
                    SystemResult(
                        system.name,
                        system.needs,
                        level,
                        scores,
                        compute_scores_by_genre(examples, predicted, card.labels),
                    )
                )
        results.append(SystemResult(CROWDGOLD_SYSTEM_NAME, "text only", level, report.test, report.by_genre))
    return SystemComparison(seed, card, results)
