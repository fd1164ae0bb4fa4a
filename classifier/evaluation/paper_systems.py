"""The systems of Tafreshi and Diab (2018). Each method returns one system's predictions for a level's test items."""

import warnings
from collections import defaultdict

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2
from sklearn.naive_bayes import MultinomialNB
from sklearn.tree import DecisionTreeClassifier

from classifier.dataset import Level
from classifier.learning.linear import compute_svm_scores, tune_svm
from classifier.training import TrainingResult
from crowdgold_core.schemes.answers import normalize_label

WORDS_PER_LABEL = 50
TREE_FEATURE_COUNT = 2_000
SCLA_WEIGHTS = (0.3, 1.0)  # relative to the tf-idf features


class PaperSystems:
    def __init__(self, training_result: TrainingResult, level: Level) -> None:
        self.trained, self.task = training_result, training_result.fitter.task
        self.known = self.task.levels[level]
        self.matrix = training_result.fitter.matrices[level][
            training_result.fitter.convert_to_level_rows(level, self.known.rows)
        ]
        self.taught = self.known.labels[self.known.train]
        self.commonest = int(np.bincount(self.taught).argmax())
        self.emotions = np.array(
            [normalize_label(label) not in ("noemotion", "noemo") for label in training_result.model.card.labels]
        )

    def predict_with_emotion_words(self) -> np.ndarray:
        """Predict the label with the most lexicon words present.

        The paper gives no lexicon, so one is induced from training data.
        """
        level_data, label_count = self.known, self.task.label_count
        vectoriser = CountVectorizer(binary=True, token_pattern=r"\w+|[^\w\s]")
        presence_matrix = vectoriser.fit_transform(example.passage.text for example in level_data.examples)
        word_label_counts = np.asarray(presence_matrix[level_data.train].T @ np.eye(label_count)[self.taught])
        # The ratio of a word's occurrences that have a label, discounted for rare words.
        word_counts = word_label_counts.sum(axis=1, keepdims=True)
        purity = word_label_counts / (word_counts + 5) * (word_label_counts > 2) * (word_label_counts > word_counts / 2)
        lexicon_mask = (np.argsort(np.argsort(-purity, axis=0, kind="stable"), axis=0) < WORDS_PER_LABEL) & (purity > 0)
        votes = presence_matrix @ (lexicon_mask * self.emotions).astype(float)
        unmatched_labels = self.taught[votes[level_data.train].sum(axis=1) == 0]
        fallback = (
            self.emotions.argmin() if not self.emotions.all() else np.bincount(unmatched_labels, minlength=1).argmax()
        )
        return np.where(votes.any(axis=1), votes.argmax(axis=1), fallback)[level_data.test]

    def predict_with_naive_bayes(self) -> np.ndarray:
        return self._predict_with_best_estimator(
            [MultinomialNB(alpha=alpha) for alpha in (0.01, 0.03, 0.1, 0.3)], self.matrix
        )

    def predict_with_decision_tree(self) -> np.ndarray:
        trees = [DecisionTreeClassifier(min_samples_leaf=leaf, random_state=0) for leaf in (3, 10)]
        return self._predict_with_best_estimator(trees, self._select_top_features())

    def predict_with_random_forest(self) -> np.ndarray:
        forest = RandomForestClassifier(100, min_samples_leaf=3, random_state=0, n_jobs=-1)
        return self._predict_with_best_estimator([forest], self._select_top_features())

    def predict_with_liblinear(self) -> np.ndarray:
        return self._predict_with_best_svm([self.matrix])

    def predict_with_predicted_scla(self) -> np.ndarray:
        """Predict with scla features from the splitter's clauses, labelled out of fold by LIBLINEAR."""
        predicted = np.eye(self.task.label_count)[self.trained.fit.svm_scores.argmax(axis=1)]
        return self._predict_with_scla((self.task.inputs.cut @ predicted)[self.known.rows])

    def predict_with_gold_scla(self) -> np.ndarray:
        return self._predict_with_scla(self._count_clause_labels())

    def predict_majority_clause_label(self) -> np.ndarray:
        """Predict as RULEBASE does, but without the true label. A tie goes to the more frequent sentence label."""
        label_ratios = np.bincount(self.taught, minlength=self.task.label_count) / (len(self.taught) + 1)
        return (self._count_clause_labels()[self.known.test] + label_ratios).argmax(axis=1)

    def predict_with_rulebase(self) -> np.ndarray:
        """Predict the sentence's true label if one of its clauses has it, or else a random clause's label."""
        generator, level_data = np.random.default_rng(self.task.seed), self.known
        predictions = []
        for counts, true_label in zip(
            self._count_clause_labels()[level_data.test], level_data.labels[level_data.test], strict=True
        ):
            if counts[true_label] or not counts.any():
                predictions.append(true_label if counts[true_label] else self.commonest)
            else:
                predictions.append(generator.choice(len(counts), p=counts / counts.sum()))
        return np.array(predictions)

    def _count_clause_labels(self) -> np.ndarray:
        """Return, for each sentence, the number of its clauses with each gold label."""
        clauses = self.task.levels["clause"]
        labels_by_text: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for clause, label in zip(clauses.examples, clauses.labels, strict=True):
            labels_by_text[clause.sentence][clause.sentence_id].append(label)
        counts = np.zeros((len(self.known.examples), self.task.label_count))
        for index, sentence in enumerate(self.known.examples):
            labels_by_sentence_id = labels_by_text[sentence.sentence]
            np.add.at(
                counts[index],
                labels_by_sentence_id.get(sentence.sentence_id) or next(iter(labels_by_sentence_id.values()), []),
                1,
            )
        return counts

    def _predict_with_scla(self, counts: np.ndarray) -> np.ndarray:
        """Predict with scla features from `counts`: one binary feature per emotion, and none for no-emotion."""
        scla = sparse.csr_matrix(counts[:, self.emotions] > 0, dtype=np.float32)
        return self._predict_with_best_svm(
            [sparse.hstack([self.matrix, scla * weight], format="csr") for weight in SCLA_WEIGHTS]
        )

    def _predict_with_best_svm(self, matrices: list[sparse.csr_matrix]) -> np.ndarray:
        level_data, predictions = self.known, []
        for matrix in matrices:
            dev_labels = level_data.labels[level_data.dev]
            _, weights = tune_svm(
                matrix[level_data.train], self.taught, matrix[level_data.dev], dev_labels, self.task.label_count
            )
            predictions.append(compute_svm_scores(weights, matrix).argmax(axis=1))
        return self._select_best_predictions(predictions)

    def _select_top_features(self) -> sparse.csr_matrix:
        """Return the features with the highest chi-squared.

        Trees take many minutes on all features, and are no more accurate.
        """
        chi2_scores = np.nan_to_num(chi2(self.matrix[self.known.train], self.taught)[0])
        return self.matrix[:, np.sort(np.argsort(-chi2_scores, kind="stable")[:TREE_FEATURE_COUNT])]

    def _predict_with_best_estimator(self, candidates: list, matrix: sparse.csr_matrix) -> np.ndarray:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")
            fitted = [candidate.fit(matrix[self.known.train], self.taught) for candidate in candidates]
        return self._select_best_predictions([candidate.predict(matrix) for candidate in fitted])

    def _select_best_predictions(self, predictions: list[np.ndarray]) -> np.ndarray:
        return max(predictions, key=lambda predicted: np.sum((predicted == self.known.labels)[self.known.dev]))[
            self.known.test
        ]
