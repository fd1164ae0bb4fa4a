from collections import Counter
from random import Random

import pytest

from annotation.services.assignment import hit_submission
from annotation.services.assignment.worker_context import lock_worker
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold.apps.pilots.services import pilots
from crowdgold.apps.pilots.services.sampling import draw_stratified_sample
from crowdgold.apps.pilots.tasks.pilots import start_main_job, start_pilot
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.schemes.loading import load_scheme
from quality.selectors.pilot_arms import read_arms
from tests.factories.projects import SCHEME, Annotator, assert_consistent

pytestmark = pytest.mark.django_db


def create_corpus_from_rows(rows, owner=None):
    corpus = create_corpus("texts", owner=owner)
    add_texts(corpus, [("", text, genre, {}) for text, genre in rows])
    corpus.refresh_from_db()
    return corpus


@pytest.fixture
def pilot(lead):
    corpus = create_corpus_from_rows([(f"text {n}", "blog") for n in range(4)], lead)
    schemes = [SCHEME, load_scheme("ekman6")]
    new_pilot, _ = start_pilot(lead, name="try", corpus=corpus, schemes=schemes, annotators=["first", "second"], size=4)
    run_pending_tasks()
    return new_pilot


def annotate_arm(pilot, arm, *rows):
    """Annotate the latest round of `arm`. Each of `rows` holds one annotator's labels for "text 0" to "text 3"."""
    project = pilots.find_arm(pilot, arm).last.project
    for user, labels in zip(pilot.annotators.order_by("pk"), rows, strict=False):
        Annotator(project, user=user).work(lambda text, labels=labels: labels.split()[int(text[-1])])


def test_sample_is_stratified_by_genre_up_to_genre_size():
    rows = [(f"{genre} {n}", genre) for genre, size in (("a", 500), ("b", 40), ("c", 4)) for n in range(size)]
    sample = draw_stratified_sample(create_corpus_from_rows(rows + rows[-4:]), 24, False, Random(1))
    assert Counter(unit.genre for unit in sample) == {"a": 10, "b": 10, "c": 4}
    assert max(int(unit.text[2:]) for unit in sample) > 240  # sampled from the whole genre


def test_single_clause_sample_excludes_multi_clause_sentences():
    corpus = create_corpus_from_rows([("The film was lovely.", ""), ("We cried because it had ended.", "")])
    assert [unit.text for unit in draw_stratified_sample(corpus, 5, True, Random(1))] == ["The film was lovely."]


def test_rounds_relabel_disagreements_until_target_kappa(pilot, lead):
    annotate_arm(pilot, 1, "joy joy fear fear")
    assert not pilots.find_arm(pilot, 1).sentences[0].rounds  # hidden until everyone has answered
    with pytest.raises(UserError, match="still needs 4 labels"):
        pilots.start_next_round(pilot, 1, lead)
    annotate_arm(pilot, 1, "", "joy joy fear joy")
    arm = pilots.find_arm(pilot, 1)
    # Observed 3/4; chance (5/8)^2 + (3/8)^2.
    assert (arm.last.kappa.value, arm.reached) == (pytest.approx(7 / 15), False)
    pilots.add_remark(pilot, 1, arm.disputed[0].segment_id, lead, "Read it aloud.")

    assert [item.text for item in pilots.start_next_round(pilot, 1, lead).items.all()] == ["text 3"]
    annotate_arm(pilot, 1, "- - - fear", "- - - fear")
    arm, other = read_arms(pilot)
    assert ([pilot_round.kappa.value for pilot_round in arm.rounds], arm.reached) == ([pytest.approx(7 / 15), 1], True)
    assert [answer.label for answer in arm.sentences[3].rounds[1]] == ["fear", "joy"]
    assert (other.last.kappa.value, other.reached) == (None, False)


def test_arm_counts_other_emotion_and_write_ins(pilot):
    project = pilots.find_arm(pilot, 2).last.project
    for user, word in zip(pilot.annotators.all(), ("Hope", "hope"), strict=True):
        worker = Annotator(project, user=user)
        lease = worker.next()
        other = {"layer": "emotion", "attributes": {"label": "other-emotion"}, "write_in": word}
        joy = {"layer": "emotion", "attributes": {"label": "joy"}}
        with lock_worker(project.pk, worker.worker_id) as context:
            answers = [[other if item.text == "text 0" else joy] for item in lease.shown]
            hit_submission.submit_hit(context, hit_submission.HitSubmission(lease.token, answers))
    arm = pilots.find_arm(pilot, 2)
    assert (arm.other_share, arm.written_in) == (0.25, [("hope", 2)])


def test_start_main_job_uses_agreed_sentences_as_gold(pilot, lead):
    annotate_arm(pilot, 2, "joy joy fear fear", "joy anger fear joy")
    main, _ = start_main_job(pilot, 2, "main", lead)
    run_pending_tasks()
    assert main.scheme.name == "ekman6"
    assert {gold.text: gold.right[0][0].attributes["label"] for gold in main.gold.all()} == {
        "text 0": "joy",
        "text 2": "fear",
    }
    assert (main.items.count(), main.items.filter(status="open").count()) == (4, 2)
    assert Annotator(main).next().kind == "quiz"
    assert Annotator(main, user=pilot.annotators.first()).next().kind == "quiz"  # although they voted on every gold
    pilots.delete_pilot(pilot, lead)
    assert main.gold.count() == 2
    assert_consistent(main)


def test_pilot_api_creates_pilot_remarks_and_rounds(client, lead):
    corpus = create_corpus_from_rows([(f"text {n}", "blog") for n in range(4)], lead)
    client.force_login(lead)
    body = {"name": "try", "corpus": corpus.pk, "schemes": ["plutchik8", "ekman6"], "annotators": ["lead", "second"]}
    url = f"/api/pilots/{client.post('/api/pilots/', body, 'application/json').json()['pilot']['id']}/"
    run_pending_tasks()
    annotate_arm(lead.led_pilots.get(), 1, "joy joy fear fear", "joy joy fear joy")
    pilot_data = client.get(url).json()
    assert [bool(entry["link"]) for entry in pilot_data["annotators"]] == [False, True]
    [dispute] = pilot_data["arms"][0]["disputed"]
    assert dispute["labels"] == {"lead": "fear", "second": "joy"}
    client.post(f"{url}arms/1/remarks/", {"sentence": dispute["sentence"], "text": "Why?"}, "application/json")
    assert [entry["author"] for entry in client.get(f"{url}arms/1/remarks/").json()["results"]] == ["lead"]
    assert client.post(f"{url}arms/1/rounds/", {}, "application/json").json()["items"] == 1


def test_pilot_continues_after_annotator_removal(client, lead):
    corpus, names = (
        create_corpus_from_rows([(f"text {n}", "blog") for n in range(4)], lead),
        ["first", "second", "third"],
    )
    pilot, _ = start_pilot(lead, name="try", corpus=corpus, schemes=[SCHEME, SCHEME], annotators=names)
    run_pending_tasks()
    annotate_arm(pilot, 1, "joy joy fear fear", "joy joy fear joy")
    annotate_arm(pilot, 2, "joy joy fear fear", "joy joy fear fear", "joy joy fear joy")
    client.force_login(lead)
    url = f"/api/pilots/{pilot.pk}/"
    first, _, third = annotators = client.get(url).json()["annotators"]
    assert [annotator["left"] for annotator in annotators] == [0, 0, 4]

    assert client.delete(f"{url}annotators/{third['id']}/").status_code == 204
    unfinished_arm, finished = read_arms(pilot)
    assert (unfinished_arm.last.complete, unfinished_arm.last.kappa.value) == (True, pytest.approx(7 / 15))
    assert [answer.annotator for answer in finished.disputed[0].latest] == names
    assert [worker.name for worker in pilots.start_next_round(pilot, 2, lead).workers.order_by("pk")] == names[:2]
    assert "at least two" in client.delete(f"{url}annotators/{first['id']}/").json()["detail"]
    assert_consistent(unfinished_arm.last.project)
