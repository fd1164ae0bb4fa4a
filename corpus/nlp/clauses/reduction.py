"""Reduces a sentence to the words that can affect its clauses.

spaCy's parser has a window of four words on each side, so it misses a subject or a conjunct across a long noun phrase.
Reducing noun phrases to their determiner and head puts the verbs in one window.
"""

from corpus.nlp.clauses.tree import ClauseParseNode

NOUN_RELATIONS = ("nsubj", "nsubjpass", "pobj", "dobj", "attr", "appos", "conj")
MODIFIER_TAGS = ("NN", "JJ", "HYPH", "CC", "CD", "POS")
PHRASE_TAGS = (*MODIFIER_TAGS, "DT", "$", "PRP", "IN")


def reduce_sentence(nodes: list[ClauseParseNode]) -> list[int]:
    """Return the indices of the `nodes` to keep."""
    dropped_indices = set()
    for node in nodes:
        if node.word == '"':
            dropped_indices.add(node.i)
        elif node.is_noun and node.relation in NOUN_RELATIONS and node.first.tag in ("DT", "PRP$"):
            modifiers = nodes[node.first.i + 1 : node.i]
            if all(word.tag.startswith(MODIFIER_TAGS) for word in modifiers):
                dropped_indices |= {word.i for word in modifiers if not word.is_rank}
        elif node.relation == "prep" and node.children and node.i and nodes[node.i - 1].is_noun:
            phrase = list(node.iterate_subtree())
            if all(word.tag.startswith(PHRASE_TAGS) and word.relation != "mark" for word in phrase):
                dropped_indices |= {word.i for word in phrase}
    return [node.i for node in nodes if node.i not in dropped_indices or node.head is node]


def expand_clause_numbers(
    nodes: list[ClauseParseNode], kept_indices: list[int], reduced_numbers: list[int]
) -> list[int]:
    """Extend `reduced_numbers` from `kept_indices` to all `nodes`.

    A dropped word gets the clause of its nearest kept ancestor.
    """
    number_by_index = dict(zip(kept_indices, reduced_numbers, strict=True))
    return [
        next(number_by_index[ancestor.i] for ancestor in node.iterate_to_root() if ancestor.i in number_by_index)
        for node in nodes
    ]
