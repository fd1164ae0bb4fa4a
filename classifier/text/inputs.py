"""The features of a set of sentences and clauses, as the learners consume them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from classifier.card import ModelFeatures
from classifier.dataset import Level, Passage
from classifier.text.counts import count_features
from classifier.text.parsing import get_pos_tags, get_sentence_clauses
from classifier.text.vectors import compute_vectors
from crowdgold_core.progress import ProgressCallback, ignore_progress


@dataclass
class FeatureInputs:
    """A row for each distinct sentence, then one for each distinct clause."""

    sentences: list[str]
    row_of: dict[tuple[Level, Passage], int]
    sentence_row: np.ndarray  # of each row
    is_whole: np.ndarray  # whether a row covers its sentence
    cut: sparse.csr_matrix  # sentences by rows: the clauses that the splitter finds
    counts: sparse.csr_matrix
    spans: np.ndarray | None  # the encoders' vectors, by row
    prompts: np.ndarray | None  # and by sentence

    def __len__(self) -> int:
        return len(self.sentence_row)

    def get_level_mask(self, level: Level) -> np.ndarray:
        return (np.arange(len(self)) < len(self.sentences)) == (level == "sentence")

    def get_row_indices(self, level: Level, passages: Iterable[Passage]) -> np.ndarray:
        return np.array([self.row_of[level, passage] for passage in passages], dtype=int)


def extract_features(
    features: ModelFeatures,
    sentences: Iterable[str],
    clauses: Iterable[Passage] = (),
    progress: ProgressCallback = ignore_progress,
    *,
    use_cache: bool = False,
) -> FeatureInputs:
    """Compute `features` for `sentences` and `clauses`. Set `use_cache` for text that will be processed again."""
    clauses = list(clauses)
    texts = list(dict.fromkeys([*sentences, *(clause.sentence for clause in clauses)]))
    clause_lists = (
        get_sentence_clauses(texts, progress, use_cache) if features.predicted_clauses else [[] for _ in texts]
    )
    predicted_clauses = [
        Passage(text, ranges)
        for text, sentence_clauses in zip(texts, clause_lists, strict=True)
        for ranges in sentence_clauses
    ]
    sentence_passages = list(map(Passage.from_sentence, texts))
    keys: list[tuple[Level, Passage]] = [("sentence", sentence_passage) for sentence_passage in sentence_passages]
    keys += [("clause", clause) for clause in dict.fromkeys(clauses + predicted_clauses)]
    row_by_key = {key: row for row, key in enumerate(keys)}
    passages = [passage for _, passage in keys]
    row_by_text = {text: row for row, text in enumerate(texts)}
    sentence_row = np.array([row_by_text[passage.sentence] for passage in passages])
    predicted_clause_rows = np.array([row_by_key["clause", clause] for clause in predicted_clauses], dtype=int)
    tags = dict(zip(texts, get_pos_tags(texts, progress, use_cache), strict=True)) if features.grammar else None
    spans, prompts = (
        compute_vectors(features.encoders, texts, passages, progress, use_cache) if features.encoders else (None, None)
    )
    progress(0, 0, "Counting n-grams")
    return FeatureInputs(
        sentences=texts,
        row_of=row_by_key,
        sentence_row=sentence_row,
        is_whole=np.array(
            [passage == sentence_passages[row] for passage, row in zip(passages, sentence_row, strict=True)]
        ),
        cut=sparse.csr_matrix(
            (np.ones(len(predicted_clauses)), (sentence_row[predicted_clause_rows], predicted_clause_rows)),
            (len(texts), len(keys)),
        ),
        counts=count_features(passages, tags),
        spans=spans,
        prompts=prompts,
    )
