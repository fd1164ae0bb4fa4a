"""Creates projects in which one gold item has a wrong answer."""

from annotation.models import Gold
from annotation.services.gold.creation import NewGold, add_gold
from crowdgold_core.schemes.answers import build_label_answer
from quality.services.gold.versions import build_revised_version
from tests.factories.projects import SCHEME, make_project

WRONG_GOLD_TEXT = "the bad gold is joy"


def create_project_with_wrong_gold(items=24, gold=4, *, in_corpus=False, **options):
    """Return a project and its gold item that labels a joy text as fear.

    That item is first in the pool, so every quiz includes it.
    """
    texts = [f"item {number} is {SCHEME.labels[number % 10]}" for number in range(items)] + [
        WRONG_GOLD_TEXT
    ] * in_corpus
    project = make_project(texts=texts, gold=gold, **options)
    add_gold(project, [NewGold(WRONG_GOLD_TEXT, [build_label_answer(SCHEME, "fear")], "It is frightening.")], None)
    Gold.objects.filter(project=project, text=WRONG_GOLD_TEXT).update(position=1)
    return project, project.gold.get(text=WRONG_GOLD_TEXT)


def build_relabelled_version(gold, *labels):
    gold.refresh_from_db()
    return build_revised_version(gold, [build_label_answer(SCHEME, label) for label in labels])


def build_retired_version(gold, is_retired=True):
    gold.refresh_from_db()
    return build_revised_version(gold, retired=is_retired)
