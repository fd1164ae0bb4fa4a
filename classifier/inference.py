"""A trained model and its prediction methods."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import asdict, replace

from classifier.card import ModelCard
from classifier.dataset import Level, Passage
from classifier.learning.learners import FittedLearners
from classifier.predictions import ClausePrediction, Prediction, SentencePrediction
from classifier.text.inputs import extract_features
from classifier.text.parsing import get_sentence_clauses
from corpus.nlp.sentences import find_sentence_ranges
from crowdgold_core.batching import split_into_batches
from crowdgold_core.progress import ignore_progress

PredictionQuery = tuple[Level, Passage]
PASSAGES_PER_CHUNK = 4_000  # bounds the memory use


@dataclass
class ClassifierModel:
    card: ModelCard
    learners: FittedLearners

    def predict(self, texts: str | Iterable[str]) -> list[Prediction]:
        """Predict one label for each of `texts` as a whole."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        predictions = self._predict_queries([("sentence", Passage.from_sentence(text)) for text in texts])
        return [replace(prediction, text=text) for text, prediction in zip(texts, predictions, strict=True)]

    def predict_clauses(self, clauses: Iterable[Passage]) -> list[Prediction]:
        return self._predict_queries([("clause", clause) for clause in clauses])

    def annotate(self, text: str) -> list[SentencePrediction]:
        """Split `text` into sentences and clauses, and predict a label for each."""
        return self.annotate_sentences(
            [text[start:end] for start, end in find_sentence_ranges(text, self.card.language)]
        )

    def annotate_sentences(self, sentences: Sequence[str]) -> list[SentencePrediction]:
        """Predict a label for each of `sentences` and its clauses. Only English sentences are split into clauses."""
        clause_lists = (
            get_sentence_clauses(sentences, ignore_progress, use_cache=False)
            if self.card.features.grammar
            else [[] for _ in sentences]
        )
        queries: list[PredictionQuery] = []
        for sentence, clauses in zip(sentences, clause_lists, strict=True):
            queries.append(("sentence", Passage.from_sentence(sentence)))
            queries += [("clause", Passage(sentence, ranges)) for ranges in clauses]
        predictions = map(asdict, self._predict_queries(queries))
        return [
            SentencePrediction(
                **dict[str, Any](next(predictions), text=sentence),
                clauses=[ClausePrediction(**next(predictions), ranges=ranges) for ranges in clauses],
            )
            for sentence, clauses in zip(sentences, clause_lists, strict=True)
        ]

    def _predict_queries(self, queries: list[PredictionQuery]) -> list[Prediction]:
        unique_queries = list(
            dict.fromkeys(self._convert_to_trained_level(*query) for query in queries if query[1].text)
        )
        predictions: dict[PredictionQuery, Prediction] = {}
        for chunk in split_into_batches(unique_queries, PASSAGES_PER_CHUNK):
            predictions |= self._predict_chunk(chunk)
        return [
            predictions.get(self._convert_to_trained_level(*query)) or Prediction(query[1].text) for query in queries
        ]

    def _convert_to_trained_level(self, level: Level, passage: Passage) -> PredictionQuery:
        """Convert a query to a level that the model was trained on.

        A clause becomes a sentence, or a sentence becomes one clause.
        """
        if level in self.card.levels:
            return level, passage
        return ("sentence", Passage.from_sentence(passage.text)) if level == "clause" else ("clause", passage)

    def _predict_chunk(self, queries: list[PredictionQuery]) -> dict[PredictionQuery, Prediction]:
        sentences = [passage.sentence for _, passage in queries]
        inputs = extract_features(
            self.card.features, sentences, [passage for query_level, passage in queries if query_level == "clause"]
        )
        probabilities = self.learners.compute_probabilities(inputs)
        label_indices = {
            level: calibrator.choose_labels(probabilities) for level, calibrator in self.learners.blends.items()
        }
        predictions = {}
        for level, passage in queries:
            row = inputs.row_of[level, passage]
            label_probabilities = dict(zip(self.card.labels, probabilities[row].round(4).tolist(), strict=True))
            label = self.card.labels[label_indices[level][row]]
            predictions[level, passage] = Prediction(
                passage.text, label, label_probabilities[label], label_probabilities
            )
        return predictions
