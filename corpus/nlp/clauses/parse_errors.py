"""Heuristics that detect parse errors, for choosing between two parses of one sentence."""

from corpus.nlp.clauses.tree import (
    AUXILIARY_RELATIONS,
    NOMINATIVE_PRONOUNS,
    SUBJECT_RELATIONS,
    WH_TAGS,
    ClauseParseNode,
)

CLAUSAL_RELATIONS = ("ROOT", "ccomp", "advcl", "relcl", "acl", "csubj", "csubjpass", "parataxis", "pcomp", "conj")


def count_parse_errors(nodes: list[ClauseParseNode]) -> int:
    return sum(map(_is_ungrammatical, nodes))


def _is_ungrammatical(node: ClauseParseNode) -> bool:
    relation, subject = node.relation, node.subject
    if relation == "dep" or (relation == "ROOT" and (node.subordinator or not node.is_verb)):
        return True
    if node.word in NOMINATIVE_PRONOUNS:
        return relation not in SUBJECT_RELATIONS and relation != "conj"
    if relation in AUXILIARY_RELATIONS:
        return not node.head.is_verb
    if not node.is_verb:
        return bool(node.subordinator) or (subject is not None and relation != "ccomp")
    if sum(child.relation in SUBJECT_RELATIONS and child.relation != "expl" for child in node.children) > 1:
        return True
    if not node.is_tensed:
        return subject is not None and (relation in ("ROOT", "relcl", "conj") or subject.word in NOMINATIVE_PRONOUNS)
    if relation == "conj":
        return not (node.head.is_verb if subject else node.head.is_tensed)
    if relation not in CLAUSAL_RELATIONS or not subject:
        return True
    return relation == "advcl" and not node.subordinator and node.first.tag not in WH_TAGS and subject.i < node.i
