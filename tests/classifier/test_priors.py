import numpy as np

from classifier.dataset import Passage
from classifier.priors import compute_out_of_fold_priors
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.scoring.splits import DEFAULT_SEED, assign_split
from quality.models import Prior
from quality.services.priors import get_projects_due_for_priors
from tests.factories.classifier_corpora import generate_sentences, get_keyword_label
from tests.factories.projects import Annotator, assert_consistent, make_project


def test_out_of_fold_priors_do_not_leak_item_label():
    rng = np.random.default_rng(0)
    passages = [Passage.from_sentence("".join(rng.choice(list("abcdefgh"), 12))) for _ in range(300)]
    labels = rng.choice(["red", "blue"], 300)
    priors = compute_out_of_fold_priors(passages * 2, [*labels, *[None] * 300], ["red", "blue", "green"])
    assert np.abs(priors[:, 0] - 0.5).max() < 0.2 and priors[:, 2].max() < 0.02
    assert compute_out_of_fold_priors(passages[:3], labels[:3], ["red", "blue"]) is None


def test_classifier_prior_covers_items_outside_test_split(db):
    texts = [text for text, *_ in generate_sentences(400)]
    project = make_project(texts=texts, policy="adaptive", classifier_prior=True)
    for _ in range(3):
        Annotator(project).work(get_keyword_label, hits=25)
    run_pending_tasks()
    run_pending_tasks()  # the priors wait for the crowd model's first fit
    priors = {prior.item.text: prior.chances for prior in Prior.objects.select_related("item")}
    assert set(priors) == {text for text in texts if assign_split(text, DEFAULT_SEED) != "test"}
    assert (
        np.mean(
            [
                max(probabilities, key=probabilities.get) == get_keyword_label(text)
                for text, probabilities in priors.items()
            ]
        )
        > 0.9
    )
    assert get_projects_due_for_priors() == []
    assert_consistent(project)
