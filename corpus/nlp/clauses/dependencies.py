"""The default splitter, which derives Penn Treebank clauses from spaCy's dependency parse."""

from collections.abc import Iterable, Iterator

from spacy.tokens import Doc

from corpus.nlp.clauses.parse_errors import count_parse_errors
from corpus.nlp.clauses.passages import ParserToken, split_with_parser
from corpus.nlp.clauses.ranges import ClauseRanges
from corpus.nlp.clauses.reduction import expand_clause_numbers, reduce_sentence
from corpus.nlp.clauses.rules import compute_clause_numbers
from corpus.nlp.clauses.tree import ClauseParseNode, build_tree
from corpus.nlp.spacy_pipeline import load_english_pipeline

REQUIRED_COMPONENTS = ("tok2vec", "transformer", "tagger", "parser")


class DependencySplitter:
    name = "spacy"

    def __init__(self) -> None:
        self._pipeline = load_english_pipeline()

    def split(self, sentences: Iterable[str]) -> Iterator[list[ClauseRanges]]:
        return split_with_parser(self._number_clauses, self._pipeline, sentences)

    def _number_clauses(self, passages: list[list[ParserToken]]) -> Iterator[list[int]]:
        """Yield each token's clause number for each of `passages`.

        A passage with several verbs is parsed again in reduced form, and that parse is used unless it has more errors.
        """
        trees = self._parse_passages(passages)
        reductions = {
            index: kept_indices
            for index, tree in enumerate(trees)
            if sum(node.is_verb for node in tree) > 1 and len(kept_indices := reduce_sentence(tree)) < len(tree)
        }
        reparsed_trees = self._parse_passages(
            [[passages[index][i] for i in kept_indices] for index, kept_indices in reductions.items()]
        )
        reduced_trees = dict(zip(reductions, reparsed_trees, strict=True))
        for index, tree in enumerate(trees):
            reduced_tree = reduced_trees.get(index)
            if reduced_tree and count_parse_errors(reduced_tree) <= count_parse_errors(tree):
                yield expand_clause_numbers(tree, reductions[index], compute_clause_numbers(reduced_tree))
            else:
                yield compute_clause_numbers(tree)

    def _parse_passages(self, passages: list[list[ParserToken]]) -> list[list[ClauseParseNode]]:
        disabled_components = [name for name in self._pipeline.pipe_names if name not in REQUIRED_COMPONENTS]
        return [
            build_tree(doc) for doc in self._pipeline.pipe(map(self._build_doc, passages), disable=disabled_components)
        ]

    def _build_doc(self, tokens: list[ParserToken]) -> Doc:
        # By default the parser may start a sentence anywhere; allow that only after terminal punctuation.
        sentence_starts: list[bool | int | None] = [True]
        sentence_starts += (None if token.text[-1] in ".!?…" else False for token in tokens[:-1])
        doc = Doc(self._pipeline.vocab, [token.text for token in tokens], sent_starts=sentence_starts)
        for word, token in zip(doc, tokens, strict=True):
            word.norm_ = token.norm
        return doc
