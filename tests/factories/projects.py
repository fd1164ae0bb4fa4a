"""Creates small projects through the service functions, and annotates them."""

from itertools import count

from annotation.services.assignment import hit_submission, leases
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.assignment.worker_context import lock_worker
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import create_items, create_project
from annotation.services.workers import join_project
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold_core.accounts.services.users import create_annotator
from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.schemes.loading import load_scheme
from quality.invariants.consistency import find_inconsistencies
from quality.services.recomputation import process_pending_recomputations

SCHEME = load_scheme("plutchik8")
GENRES = ("blog", "headline", "review")
_name_sequence = count(1)


def build_text(kind, number):
    """Return a text that ends with its correct label, such as "item 3 is surprise"."""
    return f"{kind} {number} is {SCHEME.labels[number % len(SCHEME.labels)]}"


def get_correct_label(text):
    return text.split()[-1]


def get_wrong_label(text):
    return SCHEME.labels[(SCHEME.labels.index(get_correct_label(text)) + 1) % len(SCHEME.labels)]


def make_project(
    items=20, gold=0, *, texts=None, lead=None, name=None, scheme=SCHEME, unit="sentence", **project_settings
):
    """Create a project with `items` generated items (or `texts`) and `gold` gold items."""
    project_settings.setdefault("seed", 1)  # the default depends on the name, and so on test order
    name = name or f"study {next(_name_sequence)}"
    texts = texts or [build_text("item", number) for number in range(items)]
    corpus = create_corpus(name, owner=lead)
    add_texts(corpus, [(f"s{n}", text, GENRES[n % 3], {}) for n, text in enumerate(texts)])
    corpus.refresh_from_db()
    project = create_project(name, corpus, scheme, unit, lead, **project_settings)
    create_items(project)
    if gold:
        gold_texts = [build_text("gold", number) for number in range(gold)]
        add_gold(
            project,
            [
                NewGold(gold_text, [build_label_answer(scheme, get_correct_label(gold_text))], "It says so.")
                for gold_text in gold_texts
            ],
            lead,
        )
        process_pending_recomputations(project)
    return project


class Annotator:
    def __init__(self, project, name=None, user=None):
        self.project = project
        self.user = user or create_annotator(name or f"worker {next(_name_sequence)}")
        self.worker_id = join_project(project, self.user).pk

    @property
    def worker(self):
        return self.project.workers.get(pk=self.worker_id)

    def next(self):
        """Request a HIT. Return a lease, or the reason why there is no work."""
        with lock_worker(self.project.pk, self.worker_id) as context:
            return leases.get_or_lease_hit(context)

    def submit(self, lease, choose=get_correct_label):
        answers = [build_label_answer(self.project.scheme, choose(item.text)) for item in lease.shown]
        with lock_worker(self.project.pk, self.worker_id) as context:
            return hit_submission.submit_hit(context, hit_submission.HitSubmission(lease.token, answers))

    def work(self, choose=get_correct_label, hits=10_000):
        """Submit up to `hits` HITs, labelled by `choose(text)`.

        Return the next lease, or the reason why there is no work.
        """
        outcome = self.next()
        for _ in range(hits):
            if isinstance(outcome, NoWorkReason):
                break
            outcome = self.submit(outcome, choose).next
        process_pending_recomputations(self.project)
        return outcome


def assert_consistent(project):
    """Process the pending recomputations of `project`, and assert that the consistency check passes."""
    process_pending_recomputations(project)
    assert list(find_inconsistencies(project)) == []
