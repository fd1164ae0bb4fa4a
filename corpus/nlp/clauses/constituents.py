"""The optional benepar splitter, which reads clauses directly from a constituency tree."""

import os
import warnings
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from corpus.nlp.clauses.passages import ParserToken, split_with_parser
from corpus.nlp.clauses.ranges import ClauseRanges
from corpus.nlp.clauses.tree import TENSED_TAGS
from crowdgold_core.exceptions import UserError

if TYPE_CHECKING:
    from nltk import Tree

MODEL_VARIABLE = "CROWDGOLD_BENEPAR_MODEL"
ENGLISH_MODELS = ("benepar_en3", "benepar_en3_large", "benepar_en3_wsj")
SUBORDINATE_LABELS = ("SBAR", "SBARQ")
SENTENTIAL_LABELS = ("S", "SINV", "SQ")
SEPARATORS = (",", ";", ":")
TOO_LONG_MESSAGE = "exceeds the maximum supported length"


def find_benepar_model() -> str | None:
    """Return the path of a benepar model, or None. It does not import benepar, which takes seconds to load PyTorch."""
    if configured_path := os.environ.get(MODEL_VARIABLE):
        return str(Path(configured_path).expanduser())
    if not find_spec("benepar"):
        return None
    from nltk.data import path as folders

    model_paths = (Path(directory, "models", name) for name in ENGLISH_MODELS for directory in folders)
    return next((str(model) for model in model_paths if model.is_dir()), None)


class ConstituencySplitter:
    name = "benepar"

    def __init__(self, model: str | None) -> None:
        if not model or not find_spec("benepar"):
            raise UserError(
                "benepar needs its extra and a model: pip install '.[benepar]' in your clone of Crowdgold, then "
                """python -c "import benepar; benepar.download('benepar_en3')"."""
            )
        if not Path(model).exists():
            raise UserError(f"{MODEL_VARIABLE} names {model}, which does not exist.")
        import benepar
        import spacy

        try:
            self._parser = benepar.Parser(model, batch_size=32, language_code="en")
        except Exception as error:  # PyTorch and transformers have many ways to reject a file
            raise UserError(f"{model} is not a benepar model that loads ({type(error).__name__}).") from error
        self._tokenizer = spacy.blank("en")

    def split(self, sentences: Iterable[str]) -> Iterator[list[ClauseRanges]]:
        return split_with_parser(self._number_clauses, self._tokenizer, sentences)

    def _number_clauses(self, passages: list[list[ParserToken]]) -> list[list[int]]:
        """Return each token's clause number.

        Input that is too long is halved here, because only the model can count its sub-word tokens.
        """
        try:
            return self._parse_passages(passages)
        except ValueError as error:
            if TOO_LONG_MESSAGE not in str(error):
                raise
        if len(passages) == 1:
            return [self._number_long_passage(passages[0])]
        middle = len(passages) // 2
        return self._number_clauses(passages[:middle]) + self._number_clauses(passages[middle:])

    def _number_long_passage(self, tokens: list[ParserToken]) -> list[int]:
        if len(tokens) == 1:
            return [0]
        split_index = find_split_index(tokens)
        first_numbers, second_numbers = self._number_clauses([tokens[:split_index], tokens[split_index:]])
        offset = max(first_numbers) + 1
        return first_numbers + [number + offset for number in second_numbers]

    def _parse_passages(self, passages: list[list[ParserToken]]) -> list[list[int]]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*arg_constraints")  # from torch-struct, and harmless
            trees = self._parser.parse_sents([token.text for token in tokens] for tokens in passages)
            return list(map(compute_tree_clause_numbers, trees))


def find_split_index(tokens: list[ParserToken]) -> int:
    """Return the index after the separator that is nearest the middle of `tokens`, or the middle if there is none."""
    middle = len(tokens) // 2
    candidates = [index for index in range(1, len(tokens)) if tokens[index - 1].text in SEPARATORS]
    return min(candidates, key=lambda index: abs(index - middle), default=middle)


def compute_tree_clause_numbers(tree: "Tree") -> list[int]:
    """Return the number of each word's clause in `tree`.

    That is its innermost SBAR or SBARQ, or tensed S, SINV or SQ that is not directly under one of those.
    """
    numbers, clause_counter = [], count(1)
    stack: list[tuple[Tree | str, str, int]] = [(tree, "", 0)]
    while stack:
        node, parent_label, clause = stack.pop()
        if isinstance(node, str):
            numbers.append(clause)
            continue
        label = node.label()
        if label in SUBORDINATE_LABELS or (
            label in SENTENTIAL_LABELS and parent_label not in SUBORDINATE_LABELS and _is_tensed(node)
        ):
            clause = next(clause_counter)
        stack += ((child, label, clause) for child in reversed(node))
    return numbers


def _is_tensed(node: "Tree") -> bool:
    phrases = (child for child in node if not isinstance(child, str))
    return any(child.label() in TENSED_TAGS or (child.label() == "VP" and _is_tensed(child)) for child in phrases)
