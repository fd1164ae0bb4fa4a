"""Assigns the words of a dependency parse to Penn Treebank clauses.

Each word starts in the clause of its nearest clause head. The rules then move the boundaries, where the two formalisms
disagree or where the surface words are more reliable than the parse.
"""

from collections.abc import Iterable, Iterator
from itertools import count, groupby, pairwise

from corpus.nlp.clauses.heads import SUBORDINATORS, is_clause_head
from corpus.nlp.clauses.ranges import COORDINATORS, WORD_CHARACTER
from corpus.nlp.clauses.tree import NOMINATIVE_PRONOUNS, SUBJECT_RELATIONS, TENSED_TAGS, WH_TAGS, ClauseParseNode

TIME_WORDS = ("after", "before", "until", "since", "when", "once")
FOCUS_ADVERBS = ("even", "just", "only", "especially", "particularly", "partly", "mainly", "largely", "simply")
DEGREE_ADVERBS = ("shortly", "soon", "long", "right", "immediately", "ever", "up")
COMPOUND_SUBORDINATORS = (("so", "that"), ("as", "if"), ("as", "though"), ("now", "that"), ("in", "order"))
ALWAYS_SUBORDINATE = ("if", "because", "although", "unless", "whether", "while", "whereas")
ADVERBIAL_RELATIONS = ("prep", "advmod", "intj", "npadvmod")


class ClauseAssignment:
    """The clause of each node: the index of its head, or a higher number for a clause that the parse missed."""

    def __init__(self, nodes: list[ClauseParseNode]) -> None:
        self.nodes = nodes
        self.words = [node for node in nodes if WORD_CHARACTER.search(node.word) and node.word not in COORDINATORS]
        heads = {node.i for node in nodes if is_clause_head(node)}
        self.of = [next(ancestor.i for ancestor in node.iterate_to_root() if ancestor.i in heads) for node in nodes]
        self._unused = count(len(nodes))

    def get_runs(self) -> list[list[ClauseParseNode]]:
        return [list(run) for _, run in groupby(self.words, lambda word: self.of[word.i])]

    def iterate_split_points(self) -> Iterator[tuple[list[ClauseParseNode], list[str], list[ClauseParseNode]]]:
        """Yield (left words, separators, right words) for each punctuation mark or coordinator inside a run."""
        for run in self.get_runs():
            for index in range(1, len(run)):
                if between := self.get_words_between(run[index - 1], run[index]):
                    yield run[:index], between, run[index:]

    def get_words_between(self, left: ClauseParseNode, right: ClauseParseNode) -> list[str]:
        return [node.word for node in self.nodes[left.i + 1 : right.i]]

    def get_head(self, node: ClauseParseNode) -> ClauseParseNode | None:
        return self.nodes[self.of[node.i]] if self.of[node.i] < len(self.nodes) else None

    def attach_nodes(self, words: Iterable[ClauseParseNode], other: ClauseParseNode) -> None:
        self._assign_clause(words, self.of[other.i])

    def separate_nodes(self, words: Iterable[ClauseParseNode]) -> None:
        self._assign_clause(words, next(self._unused))

    def _assign_clause(self, words: Iterable[ClauseParseNode], clause: int) -> None:
        for word in words:
            self.of[word.i] = clause


def compute_clause_numbers(nodes: list[ClauseParseNode]) -> list[int]:
    clauses = ClauseAssignment(nodes)
    for rule in BOUNDARY_RULES:
        rule(clauses)
    return clauses.of


def _attach_subordinator_modifiers(clauses: ClauseAssignment) -> None:
    """Include a subordinator and its modifiers in its SBAR: "even if", "long after", "in order to"."""
    for node, following in reversed(list(pairwise(clauses.nodes))):
        predicate = node.i and clauses.nodes[node.i - 1].word == "be"  # "it will not be long before"
        opener = (following.relation == "mark" or following.tag == "WRB") and not predicate
        if (
            (node.word, following.word) == ("in", "order")
            or (node.word == "order" and node.head.word == "in")
            or (opener and (node.word, following.word) in COMPOUND_SUBORDINATORS)
            or (opener and node.word in FOCUS_ADVERBS and following.word != "that")
            or (opener and node.word in DEGREE_ADVERBS and following.word in TIME_WORDS and node.relation != "prt")
            or (
                node.relation == "prep"
                and node.word in (*SUBORDINATORS.split(), *TIME_WORDS, "as", "because", "than")
                and node.find_child(("pcomp",))
                and following.tag not in WH_TAGS
            )
        ):
            clauses.attach_nodes([node], following)


def _merge_verbless_fragments(clauses: ClauseAssignment) -> None:
    """Merge a verbless fragment after a full stop into the previous clause: "Call 251-9467, ext. 256"."""
    for previous_run, run in pairwise(clauses.get_runs()):
        head = clauses.get_head(run[0])
        if head and head.relation == "ROOT" and all(node.i > previous_run[-1].i for node in head.iterate_subtree()):
            clause_nodes = [node for node in head.iterate_subtree() if clauses.get_head(node) is head]
            if not any(node.is_verb or node.subordinator for node in clause_nodes):
                clauses.attach_nodes(run, previous_run[-1])


def _split_at_subordinators(clauses: ClauseAssignment) -> None:
    """Start a clause at a wh-word or subordinator after a verb, even if it is elliptical: "I am not sure why"."""
    for run, following in pairwise([*clauses.get_runs(), []]):
        for index, (previous_word, word) in enumerate(pairwise(run), 1):
            is_wh_word = word.tag in WH_TAGS and word.word not in ("that", "whatever", "however")
            is_wh_word = is_wh_word and not (previous_word.tag == "IN" and word.word in ("which", "whom"))
            is_because_of = any(node.word == "of" for node in run[index + 1 : index + 2])
            is_subordinator = word.tag == "IN" and word.word in ALWAYS_SUBORDINATE and not is_because_of
            if (is_wh_word or is_subordinator) and any(node.is_verb for node in run[:index]):
                clause_words = run[index - (previous_word.word in (*FOCUS_ADVERBS, "exactly")) :]
                is_adjacent = following and not clauses.get_words_between(run[-1], following[0])
                if is_adjacent and len(clause_words) < 4 and clauses.of[following[0].i] >= following[0].i:
                    clauses.attach_nodes(clause_words, following[0])
                else:
                    clauses.separate_nodes(clause_words)


def _start_after_comma(clauses: ClauseAssignment) -> None:
    """Move a leading adverbial before a comma to the previous clause.

    Example: "I could do it Tuesday, I could do it Wednesday".
    """
    for previous_run, run in pairwise(clauses.get_runs()):
        head = clauses.get_head(run[0])
        if not head or clauses.get_words_between(previous_run[-1], run[0]) or run[0].tag in WH_TAGS:
            continue
        if run[0].word in (*FOCUS_ADVERBS, "so") or not any(
            child.first is run[0] and child.relation in ADVERBIAL_RELATIONS and child.i < head.i
            for child in head.children
        ):
            continue
        for index, (left, word) in enumerate(pairwise(run[:3]), 1):
            starts_subject = (
                clauses.get_words_between(left, word) == [","] and word.tag == "PRP" and head.relation != "ccomp"
            )
            if starts_subject or (word.tag in WH_TAGS and word.word not in ("which", "whom")):
                clauses.attach_nodes(run[:index], previous_run[-1])
                break


def _start_at_so(clauses: ClauseAssignment) -> None:
    """Move a clause-final "so" to the next clause, whether it subordinates or coordinates."""
    for previous_run, run in pairwise(clauses.get_runs()):
        if (
            previous_run[-1].word == "so"
            and not clauses.get_words_between(previous_run[-1], run[0])
            and _has_tense(previous_run[:-1])
        ):
            clauses.attach_nodes(previous_run[-1:], run[0])


def _split_after_strong_punctuation(clauses: ClauseAssignment) -> None:
    """Make a subject and a tensed verb after a colon, a semicolon or a first dash a separate clause."""
    first_dash = next((node.i for node in clauses.nodes if node.word in ("--", "—")), -1)
    for left, between, right in clauses.iterate_split_points():
        has_strong_punctuation = ":" in between or ";" in between or left[-1].i < first_dash < right[0].i
        if _has_tense(right) and (
            (has_strong_punctuation and any(word.relation in SUBJECT_RELATIONS for word in right))
            or (right[0].word in NOMINATIVE_PRONOUNS and _has_tense(left))
        ):
            clauses.separate_nodes(right)


def _close_parentheticals(clauses: ClauseAssignment) -> None:
    """End a parenthetical at its second comma: ", I think,", ", if you will,", ", says the paper,"."""
    for previous_run, run in pairwise(clauses.get_runs()):
        head = clauses.get_head(run[0])
        if (
            not head
            or head.relation == "conj"
            or clauses.get_words_between(previous_run[-1], run[0])[-1:] not in ([","], ['"'])
        ):
            continue
        end = next((index for index, pair in enumerate(pairwise(run[:6]), 1) if clauses.get_words_between(*pair)), 0)
        parenthetical, subject = run[:end], head.subject
        if subject and head in parenthetical and subject in parenthetical and head.is_tensed:
            is_complete = parenthetical[-1] is head or parenthetical[-1].tag == "MD" or subject.i > head.i
            # What describes the speaker stays with them: ", said Ann Lee, the mayor", ", he said, smiling".
            is_apposition = subject.i > head.i and not _has_tense(run[end:])
            describes_speaker = _has_tense(previous_run) and (is_apposition or run[end].tag == "VBG")
            if (
                is_complete
                and not describes_speaker
                and clauses.get_words_between(parenthetical[-1], run[end]) == [","]
            ):
                clauses.attach_nodes(run[end:], previous_run[-1])


def _attach_verbless_brackets(clauses: ClauseAssignment) -> None:
    """Attach brackets that contain no verb to the preceding words."""
    for opening, closing in pairwise(node for node in clauses.nodes if node.word in ("(", ")", "[", "]")):
        inside = clauses.nodes[opening.i : closing.i]
        preceding_words = [word for word in clauses.words if word.i < opening.i]
        is_verbless = not any(node.is_verb or node.relation == "mark" for node in inside)
        if opening.word + closing.word in ("()", "[]") and preceding_words and is_verbless:
            clauses.attach_nodes(inside, preceding_words[-1])


def _separate_shared_adverbials(clauses: ClauseAssignment) -> None:
    """Give the fronted adverbial of a compound sentence to the clause around both conjuncts.

    Example: "In 1923, A left and B rose".
    """
    for root in (node for node in clauses.nodes if node.relation == "ROOT" and not node.subordinator):
        if (subject := root.subject) and any(child.relation == "conj" and child.subject for child in root.children):
            fronted = [
                dependent
                for dependent in root.children
                if dependent.i <= subject.i and dependent.relation not in ("cc", "punct")
            ]
            if len(fronted) > 1 and fronted[0].relation in ("prep", "intj", "advmod"):
                opening = clauses.nodes[: fronted[1].first.i]
                if opening and opening[-1].word == ",":
                    clauses.separate_nodes([node for node in opening if clauses.get_head(node) is root])


def _has_tense(words: list[ClauseParseNode]) -> bool:
    return any(word.tag in TENSED_TAGS for word in words)


BOUNDARY_RULES = (
    _attach_subordinator_modifiers,
    _merge_verbless_fragments,
    _split_at_subordinators,
    _start_after_comma,
    _split_after_strong_punctuation,
    _start_at_so,
    _close_parentheticals,
    _attach_verbless_brackets,
    _separate_shared_adverbials,
)
