"""Creates the demo projects, and completes them with a simulated crowd."""

from pathlib import Path

from annotation.models import Hit, Project
from annotation.permissions import get_managed_projects
from annotation.services.assignment.expiry import release_lease
from annotation.services.assignment.lock import lock_project
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.gold.label_files import read_gold
from annotation.services.projects import create_items, create_project
from corpus.models import Corpus
from corpus.services.corpora import create_corpus
from corpus.services.documents import CorpusTextRow
from corpus.services.imports import add_texts
from crowdgold.apps.simulation.services.crowd import simulate_crowd
from crowdgold.apps.simulation.services.ground_truth import read_ground_truth
from crowdgold_core.accounts.models import User
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.formats.tables import GENRE, ID, LABEL, REASON, TEXT, ColumnSpec, read_table
from crowdgold_core.progress import ProgressCallback
from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.schemes.scheme import Scheme
from quality.services.recomputation import process_pending_recomputations

SENTENCES_PATH = Path(__file__).with_name("sentences.csv")
SENTIML_SENTENCES_PATH = Path(__file__).with_name("sentiml.jsonl")  # model-labelled; those with a reason are gold
DEMO_NAME = "demo"
SECONDS_PER_HIT = 0.12  # slow enough to watch


def create_demo(user: User | None) -> list[Project]:
    """Return the demo projects of `user`, creating them if they do not exist."""
    demo_projects = (get_managed_projects(user) if user else Project.objects).filter(demo=True).order_by("pk")
    if not demo_projects.exists():
        _create_emotion_study(_generate_unique_name(DEMO_NAME), user)
        _create_sentiml_study(_generate_unique_name(f"{DEMO_NAME}-sentiml"), user)
    return list(demo_projects)


def _create_emotion_study(name: str, user: User | None) -> None:
    column_specs = [ID, TEXT, GENRE, LABEL, ColumnSpec("gold", ()), REASON.make_optional()]
    rows = [values for _, values, _ in read_table(SENTENCES_PATH, column_specs)]
    scheme = load_scheme("plutchik8")
    texts = [
        CorpusTextRow(source_id, text, genre, {"model label": label}) for source_id, text, genre, label, *_ in rows
    ]
    gold = [
        NewGold(text, [build_label_answer(scheme, label)], reason)
        for _, text, _, label, is_gold, reason in rows
        if is_gold == "true"
    ]
    _create_study(name, scheme, texts, gold, user)


def _create_sentiml_study(name: str, user: User | None) -> None:
    scheme = load_scheme("sentiml")
    texts = [
        CorpusTextRow(source_id, text, genre, {})
        for _, (source_id, text, genre), _ in read_table(SENTIML_SENTENCES_PATH, [ID, TEXT, GENRE])
    ]
    _create_study(
        name, scheme, texts, [gold for gold in read_gold(SENTIML_SENTENCES_PATH, scheme)[0] if gold.reason], user
    )


def _create_study(
    name: str, scheme: Scheme, texts: list[CorpusTextRow], gold: list[NewGold], user: User | None
) -> None:
    with write_transaction():
        corpus = create_corpus(name, owner=user)
        add_texts(corpus, texts)
        corpus.refresh_from_db()
        project = create_project(name, corpus, scheme, Project.Unit.SENTENCE, user, demo=True)
        create_items(project)
        add_gold(project, gold, user)
    process_pending_recomputations(project)


def _generate_unique_name(base_name: str) -> str:
    """Return `base_name`, with a number if a corpus or project has that name. Each lead has a separate demo."""
    existing_names = {*Corpus.objects.values_list("name", flat=True), *Project.objects.values_list("name", flat=True)}
    return next(
        name
        for name in (base_name, *(f"{base_name} {index + 2}" for index in range(len(existing_names))))
        if name not in existing_names
    )


def finish_with_simulated_crowd(project: Project, progress: ProgressCallback) -> None:
    """Complete `project` with simulated workers.

    Unlike `crowdgold simulate`, this accepts a project that has human judgments, because the demo is never published.
    """
    with lock_project(project.pk) as queue:
        for worker_id in project.hits.filter(state=Hit.State.OPEN).values_list("worker", flat=True):
            release_lease(queue, worker_id)
    truth = read_ground_truth(project.scheme, SENTIML_SENTENCES_PATH if project.scheme.has_spans else SENTENCES_PATH)
    simulate_crowd(
        project, truth, workers=16, spammers=4, accuracy=0.87, seed=3, progress=progress, delay_seconds=SECONDS_PER_HIT
    )
