"""A sentence project whose single-clause sentences are the gold of a clause project."""

from typing import NamedTuple

from annotation.models import Project
from annotation.services.projects import create_items, create_project
from crowdgold_core.schemes.answers import format_label
from quality.services.gold.clause_gold import derive_clause_gold
from quality.services.recomputation import process_pending_recomputations
from tests.factories.projects import SCHEME, Annotator, make_project

NOUNS = ["film", "meal", "walk", "song", "book", "trip"]
SINGLE_CLAUSE_TEXTS = [f"The {thing} was lovely." for thing in NOUNS]
MULTI_CLAUSE_TEXTS = [f"We cried because the {thing} had ended." for thing in NOUNS]


class ClauseStudy(NamedTuple):
    sentences: Project
    clauses: Project
    voters: list[Annotator]

    def get_sentence(self, text=SINGLE_CLAUSE_TEXTS[0]):
        return self.sentences.items.get(text=text)

    def get_gold(self, text=SINGLE_CLAUSE_TEXTS[0]):
        return self.clauses.gold.get(item__text=text)

    def get_gold_labels(self):
        """Return the sorted labels of the clause gold in use."""
        process_pending_recomputations(self.sentences)
        return sorted(format_label(SCHEME, answer) for gold in self.clauses.gold_in_use for answer in gold.right)


def choose_true_label(text):
    return "joy" if "lovely" in text else "sadness"


def choose_anger_for_single_clauses(text):
    return "anger" if "lovely" in text else "sadness"


def create_clause_study(choose=choose_true_label, lead=None, **clause_settings):
    """Create a sentence project that three workers label with `choose`, and a clause project with gold from it."""
    sentences = make_project(texts=SINGLE_CLAUSE_TEXTS + MULTI_CLAUSE_TEXTS, lead=lead)
    voters = [Annotator(sentences) for _ in range(3)]
    for voter in voters:
        voter.work(choose)
    clauses = create_project(f"{sentences.name} clauses", sentences.corpus, SCHEME, "clause", lead, **clause_settings)
    create_items(clauses)
    derive_clause_gold(clauses, sentences, lead)
    process_pending_recomputations(sentences)
    return ClauseStudy(sentences, clauses, voters)
