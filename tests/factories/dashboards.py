"""Creates a finished project with disagreement, taint and a reference annotation, and reads its pages."""

from random import Random

from django.urls import reverse

from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import create_items, create_project
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold_core.schemes.answers import build_label_answer
from quality.metrics.cache import refresh_metrics
from tests.factories.projects import SCHEME, Annotator, build_text, get_correct_label, get_wrong_label


def create_noisy_chooser(seed):
    rng = Random(seed)
    return lambda text: (
        get_correct_label(text) if text.startswith("gold") or rng.random() < 0.6 else rng.choice(SCHEME.labels[:4])
    )


def create_finished_project(lead, items=48, **project_settings):
    corpus, rng = create_corpus("crowded", owner=lead), Random(1)
    texts = [build_text("item", number) for number in range(items)]
    reference_labels = [
        rng.choice([get_correct_label(text).upper(), get_correct_label(text), "love", ""]) for text in texts
    ]
    add_texts(
        corpus,
        [(f"s{n}", text, ["blog", "news", ""][n % 3], {"old": reference_labels[n]}) for n, text in enumerate(texts)],
    )
    corpus.refresh_from_db()
    project = create_project("crowded", corpus, SCHEME, "sentence", lead, **project_settings)
    create_items(project)
    gold = [texts[0], *(build_text("gold", number) for number in range(24))]
    add_gold(project, [NewGold(text, [build_label_answer(SCHEME, get_correct_label(text))], "") for text in gold], lead)
    spammer = Annotator(project, "spammer")
    spammer.work(hits=2)
    spammer.work(get_wrong_label)
    for seed in range(3):
        Annotator(project, f"worker {seed}").work(create_noisy_chooser(seed))
    refresh_metrics(project.pk)
    return project


def build_project_url(name, project, *arguments):
    return reverse(name, args=[project.pk, *arguments])


def list_api_items(client, project, **filters):
    """Return the items that match `filters` from all pages of the API."""
    items, page = [], client.get(build_project_url("api-items", project), filters).json()
    while True:
        items += page["results"]
        if not page["next"]:
            return items
        page = client.get(page["next"]).json()
